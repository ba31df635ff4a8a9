/* Runs a JVM, and takes one of its threads through its code an instruction at a time. */
#pragma once

#include "collector/raw_sample.h"

enum {
    STEPPER_STACK_SIZE = 64 << 10
};

struct stepper {
    struct raw_sample sample; /* of where the thread stands */
    int pending_signal;
    uint8_t stack[STEPPER_STACK_SIZE];
};

/* The program must print the id of the thread, on a line, before anything else. */
bool stepper_start(struct stepper *stepper, char *const *command);
void stepper_kill(struct stepper *stepper);

/* Each is false once the thread has ended. */
bool stepper_step(struct stepper *stepper);
bool stepper_run(struct stepper *stepper, uint64_t duration_ns);
