/* Hot lines as a compiler's or a linter's notes, which editors and CI systems can show. */
#pragma once

#include "report/formats/format.h"

extern const struct format format_gcc;
extern const struct format format_checkstyle;

/* For these two formats, makes the query ask for lines, or refuses it. Others pass unchanged. */
bool line_notes_prepare(const struct format *format, const struct report_type *type,
                        bool has_other_columns, struct query *query, struct error *error);
