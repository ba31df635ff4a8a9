/* Finds out what this user may do on this machine, by trying it where possible. Changes nothing. */
#pragma once

#include "common/array.h"
#include "common/macros.h"

enum verdict {
    VERDICT_YES,
    VERDICT_LIMITED,
    VERDICT_NO,
};

struct finding {
    const char *topic;
    enum verdict verdict;
    char *detail;
    char *remedy; /* NULL if none is needed */
};

struct findings {
    ARRAY(struct finding) all;
};

void doctor_examine(struct findings *findings, const char *agent_path);
void findings_deinit(struct findings *findings);

/* For the doctor's own files. Copies the remedy. */
void findings_add(struct findings *findings, const char *topic, enum verdict verdict,
                  const char *remedy, const char *detail_format, ...) PRINTF_LIKE(5);
void doctor_examine_perf_event(struct findings *findings);
