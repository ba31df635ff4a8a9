#include "report/formats/format.h"

static const struct format *const formats[] = {&format_text, &format_csv, &format_vtune_csv,
                                               &format_json, &format_xml};

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}
