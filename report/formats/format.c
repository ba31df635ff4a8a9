#include "report/formats/format.h"

#include "report/formats/line_notes.h"

const struct format format_html = {"html", .help = "The viewer in one file, with -report summary."};

static const struct format *const formats[] = {&format_text,       &format_csv, &format_vtune_csv,
                                               &format_json,       &format_xml, &format_html,
                                               &format_checkstyle, &format_gcc};

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}
