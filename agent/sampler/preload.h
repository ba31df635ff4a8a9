/* Runs the signal sampler in each program that the collector has had preload the agent. */
#pragma once

/* Does nothing in any other process, or a second time. The library's constructor calls it. */
void preload_start(void);

/* Samples the calling thread until it ends. */
void preload_add_own_thread(void);

/* Sends the mappings that the samples so far need, before any of them goes. */
void preload_send_mappings(void);
