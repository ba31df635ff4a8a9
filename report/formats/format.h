/* The ways to print a report. */
#pragma once

#include "report/report.h"
#include "report/sink.h"

/* Of the JSON and XML documents. It rises when something changes its meaning or goes away. */
#define DOCUMENT_VERSION 1

struct format_options {
    const char *csv_delimiter; /* NULL for the format's own */
    size_t width;              /* of the terminal; 0 if lines may be of any length */
    bool has_colour;
};

struct format {
    const char *name;
    const char *help;
    enum audience audience;
    /* A failure is left in the sink. */
    void (*print)(const struct report *report, const struct format_options *options,
                  struct sink *sink);
};

extern const struct format format_text;
extern const struct format format_csv;
extern const struct format format_vtune_csv;
extern const struct format format_json;
extern const struct format format_xml;
/* Has no `print`, since the viewer is made of a result and not of a report. */
extern const struct format format_html;

/* NULL past the last. */
const struct format *format_at(size_t index);
