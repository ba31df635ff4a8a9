/* What a running JVM would do if it were attached to. Finding out does not touch it. */
#pragma once

#include "collector/process/process.h"

struct jvm_state {
    struct process *process;
    unsigned version; /* the feature release; 0 for what is not known to be HotSpot */
    uint64_t start_ticks;
    uint64_t age_ns;
    bool has_started;
    bool has_ended;
    bool is_stopped;
    bool has_listener; /* whether its socket can be found or not */
};

void jvm_state_read(struct jvm_state *state, struct process *process);

/* Both of these give the reason if not. */
bool jvm_accepts_agents(const struct jvm_state *state, struct error *error);
/* Whether SIGQUIT, with a trigger file in place, would start its listener and do nothing else. */
bool jvm_may_be_signalled(const struct jvm_state *state, struct error *error);

bool jvm_warns_of_agents(const struct jvm_state *state);
