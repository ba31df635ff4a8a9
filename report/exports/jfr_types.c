/*
 * The events and their fields are the JDK's own, in the JDK's order, since some readers go by
 * position and not by the metadata.
 */
#include "report/exports/jfr_types.h"

#include "common/cleanup.h"
#include "common/intern.h"
#include "report/jfr_names.h"

enum {
    MAX_FIELDS = 8,
    /* The JDK's reader takes two chunks with the same number to have the same types. */
    METADATA_VERSION = 0x70726f01,
};

struct field {
    const char *name;
    const char *label;
    const char *unit; /* the value of the annotation */
    enum jfr_type_id type;
    enum jfr_type_id annotation;
    bool is_array;
};

#define FIELD(name, of, label)                                                                     \
    {                                                                                              \
        name, label, .type = JFR_TYPE_##of                                                         \
    }
#define AMOUNT(name, label, kind, unit)                                                            \
    {                                                                                              \
        name, label, unit, JFR_TYPE_LONG, .annotation = JFR_TYPE_##kind                            \
    }
#define BYTES(name, label) AMOUNT(name, label, DATA_AMOUNT, "BYTES")
#define START AMOUNT("startTime", "Start Time", TIMESTAMP, "TICKS")
#define DURATION AMOUNT("duration", "Duration", TIMESPAN, "TICKS")
#define EVENT_THREAD FIELD("eventThread", THREAD, "Event Thread")
#define STACK_TRACE FIELD("stackTrace", STACK, "Stack Trace")
#define VALUE FIELD("value", STRING, NULL)
#define APPLICATION "Java Application"

static const struct type {
    const char *name;
    const char *label;
    const char *category;
    struct field fields[MAX_FIELDS];
} types[JFR_TYPE_COUNT] = {
    [JFR_TYPE_BOOLEAN] = {.name = "boolean"},
    [JFR_TYPE_INT] = {.name = "int"},
    [JFR_TYPE_LONG] = {.name = "long"},
    [JFR_TYPE_STRING] = {.name = "java.lang.String"},
    [JFR_TYPE_SYMBOL] = {"jdk.types.Symbol", "Symbol",
                         .fields = {FIELD("string", STRING, "String")}},
    [JFR_TYPE_PACKAGE] = {"jdk.types.Package", "Package",
                          .fields = {FIELD("name", SYMBOL, "Name")}},
    [JFR_TYPE_CLASS_LOADER] = {"jdk.types.ClassLoader", "Java Class Loader",
                               .fields = {FIELD("type", CLASS, "Type"),
                                          FIELD("name", SYMBOL, "Name")}},
    [JFR_TYPE_CLASS] = {"java.lang.Class", "Java Class",
                        .fields = {FIELD("classLoader", CLASS_LOADER, "Class Loader"),
                                   FIELD("name", SYMBOL, "Name"),
                                   FIELD("package", PACKAGE, "Package"),
                                   FIELD("modifiers", INT, "Access Modifiers")}},
    [JFR_TYPE_METHOD] = {"jdk.types.Method", "Java Method",
                         .fields = {FIELD("type", CLASS, "Type"), FIELD("name", SYMBOL, "Name"),
                                    FIELD("descriptor", SYMBOL, "Descriptor"),
                                    FIELD("modifiers", INT, "Access Modifiers"),
                                    FIELD("hidden", BOOLEAN, "Hidden")}},
    [JFR_TYPE_FRAME_TYPE] = {"jdk.types.FrameType", "Frame Type",
                             .fields = {FIELD("description", STRING, "Description")}},
    [JFR_TYPE_FRAME] = {"jdk.types.StackFrame", "Stack Frame",
                        .fields = {FIELD("method", METHOD, "Java Method"),
                                   FIELD("lineNumber", INT, "Line Number"),
                                   FIELD("bytecodeIndex", INT, "Bytecode Index"),
                                   FIELD("type", FRAME_TYPE, "Frame Type")}},
    [JFR_TYPE_STACK] = {"jdk.types.StackTrace", "Stack Trace",
                        .fields = {FIELD("truncated", BOOLEAN, "Truncated"),
                                   {"frames", "Stack Frames", .type = JFR_TYPE_FRAME,
                                    .is_array = true}}},
    [JFR_TYPE_THREAD] = {"java.lang.Thread", "Thread",
                         .fields = {FIELD("osName", STRING, "OS Thread Name"),
                                    FIELD("osThreadId", LONG, "OS Thread Id"),
                                    FIELD("javaName", STRING, "Java Thread Name"),
                                    FIELD("javaThreadId", LONG, "Java Thread Id")}},
    [JFR_TYPE_THREAD_STATE] = {"jdk.types.ThreadState", "Java Thread State",
                               .fields = {FIELD("name", STRING, "Name")}},

    [JFR_TYPE_LABEL] = {"jdk.jfr.Label", .fields = {VALUE}},
    [JFR_TYPE_CATEGORY] = {"jdk.jfr.Category",
                           .fields = {{"value", .type = JFR_TYPE_STRING, .is_array = true}}},
    [JFR_TYPE_CONTENT_TYPE] = {.name = "jdk.jfr.ContentType"},
    [JFR_TYPE_TIMESTAMP] = {"jdk.jfr.Timestamp", .fields = {VALUE}},
    [JFR_TYPE_TIMESPAN] = {"jdk.jfr.Timespan", .fields = {VALUE}},
    [JFR_TYPE_DATA_AMOUNT] = {"jdk.jfr.DataAmount", .fields = {VALUE}},

    [JFR_EXECUTION_SAMPLE] = {"jdk.ExecutionSample",
                              "Method Profiling Sample",
                              "Java Virtual Machine",
                              {START, FIELD("sampledThread", THREAD, "Thread"), STACK_TRACE,
                               FIELD("state", THREAD_STATE, "Thread State")}},
    [JFR_MONITOR_ENTER] = {"jdk.JavaMonitorEnter",
                           "Java Monitor Blocked",
                           APPLICATION,
                           {START, DURATION, EVENT_THREAD, STACK_TRACE,
                            FIELD("monitorClass", CLASS, "Monitor Class"),
                            FIELD("previousOwner", THREAD, "Previous Monitor Owner"),
                            FIELD("address", LONG, "Monitor Address")}},
    [JFR_THREAD_PARK] = {"jdk.ThreadPark",
                         "Java Thread Park",
                         APPLICATION,
                         {START, DURATION, EVENT_THREAD, STACK_TRACE,
                          FIELD("parkedClass", CLASS, "Class Parked On"),
                          AMOUNT("timeout", "Park Timeout", TIMESPAN, "NANOSECONDS"),
                          AMOUNT("until", "Park Until", TIMESTAMP, "MILLISECONDS_SINCE_EPOCH"),
                          FIELD("address", LONG, "Address of Object Parked")}},
    [JFR_THREAD_SLEEP] = {"jdk.ThreadSleep",
                          "Java Thread Sleep",
                          APPLICATION,
                          {START, DURATION, EVENT_THREAD, STACK_TRACE,
                           AMOUNT("time", "Sleep Time", TIMESPAN, "MILLISECONDS")}},
    [JFR_ALLOCATION_SAMPLE] = {"jdk.ObjectAllocationSample",
                               "Object Allocation Sample",
                               APPLICATION,
                               {START, EVENT_THREAD, STACK_TRACE,
                                FIELD("objectClass", CLASS, "Object Class"),
                                BYTES("weight", "Sample Weight")}},
    [JFR_LIVE_OBJECT] = {"profiler.LiveObject",
                         "Live Object",
                         APPLICATION,
                         {START, EVENT_THREAD, STACK_TRACE,
                          FIELD("objectClass", CLASS, "Object Class"),
                          BYTES("allocationSize", "Allocation Size"),
                          AMOUNT("allocationTime", "Allocation Time", TIMESTAMP, "TICKS")}},
    [JFR_FILE_READ] = {"jdk.FileRead",
                       "File Read",
                       APPLICATION,
                       {START, DURATION, EVENT_THREAD, STACK_TRACE, FIELD("path", STRING, "Path"),
                        BYTES("bytesRead", "Bytes Read"),
                        FIELD("endOfFile", BOOLEAN, "End of File")}},
    [JFR_FILE_WRITE] = {"jdk.FileWrite",
                        "File Write",
                        APPLICATION,
                        {START, DURATION, EVENT_THREAD, STACK_TRACE, FIELD("path", STRING, "Path"),
                         BYTES("bytesWritten", "Bytes Written")}},
    [JFR_SETTING] = {"jdk.ActiveSetting",
                     "Recording Setting",
                     "Flight Recorder",
                     {START, FIELD("id", LONG, "Event Id"), FIELD("name", STRING, "Setting Name"),
                      FIELD("value", STRING, "Setting Value")}},
    [JFR_TASK] = {JFR_TASK_EVENT,
                  "Task",
                  "prof",
                  {START, DURATION, EVENT_THREAD, FIELD("name", STRING, "Name")}},
    [JFR_MARK] = {JFR_MARK_EVENT,
                  "Mark",
                  "prof",
                  {START, DURATION, EVENT_THREAD, FIELD("name", STRING, "Name")}},
    [JFR_LABEL] = {JFR_LABEL_EVENT,
                   "Label",
                   "prof",
                   {START, FIELD("key", STRING, "Key"), FIELD("value", STRING, "Value")}},
};

void jfr_put_number(struct buffer *out, uint64_t value)
{
    for (int i = 0; i < 8 && value >= 0x80; i++, value >>= 7)
        buffer_append_byte(out, value | 0x80);
    buffer_append_byte(out, value);
}

void jfr_put_numbers(struct buffer *out, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        jfr_put_number(out, values[i]);
}

void jfr_put_string(struct buffer *out, const char *text)
{
    enum {
        AS_UTF8 = 3
    };
    JFR_PUT_NUMBERS(out, AS_UTF8, strlen(text));
    buffer_append_text(out, text);
}

void jfr_put_event(struct buffer *out, enum jfr_type_id type, struct buffer *fields)
{
    /* The size counts its own bytes, and the one of the type. */
    size_t own_size = 1;
    while ((fields->size + 1 + own_size) >> 7 * own_size)
        own_size++;
    JFR_PUT_NUMBERS(out, fields->size + 1 + own_size, type);
    buffer_append(out, fields->data, fields->size);
    fields->size = 0;
}

/* The metadata is a tree of elements with attributes, whose texts are in a table before it. */
struct tree {
    struct string_table strings;
    struct buffer out;
};

/* `attributes` are keys and values; a pair without a value is left out. */
static void put_element(struct tree *tree, const char *tag, size_t child_count,
                        const char *const attributes[][2], size_t attribute_count)
{
    size_t present = 0;
    for (size_t i = 0; i < attribute_count; i++)
        present += attributes[i][1] != NULL;
    JFR_PUT_NUMBERS(&tree->out, string_table_intern(&tree->strings, tag), present);
    for (size_t i = 0; i < attribute_count; i++)
        for (size_t half = 0; half < 2 && attributes[i][1]; half++)
            jfr_put_number(&tree->out, string_table_intern(&tree->strings, attributes[i][half]));
    jfr_put_number(&tree->out, child_count);
}

#define ELEMENT(tree, tag, child_count, ...)                                                       \
    put_element(tree, tag, child_count, (const char *const[][2]){__VA_ARGS__},                     \
                COUNT_OF(((const char *const[][2]){__VA_ARGS__})))

static void put_annotation(struct tree *tree, enum jfr_type_id type, const char *value)
{
    AUTO_FREE char *id = string_format("%d", type);
    ELEMENT(tree, "annotation", 0, {"class", id},
            {type == JFR_TYPE_CATEGORY ? "value-0" : "value", value});
}

static void put_field(struct tree *tree, const struct field *field)
{
    AUTO_FREE char *id = string_format("%d", field->type);
    bool is_constant = field->type > JFR_TYPE_STRING && field->type != JFR_TYPE_FRAME;
    ELEMENT(tree, "field", !!field->label + !!field->annotation, {"name", field->name},
            {"class", id}, {"constantPool", is_constant ? "true" : NULL},
            {"dimension", field->is_array ? "1" : NULL});
    if (field->label)
        put_annotation(tree, JFR_TYPE_LABEL, field->label);
    if (field->annotation)
        put_annotation(tree, field->annotation, field->unit);
}

static void put_type(struct tree *tree, enum jfr_type_id type_id)
{
    const struct type *type = &types[type_id];
    size_t field_count = 0;
    while (field_count < MAX_FIELDS && type->fields[field_count].name)
        field_count++;
    bool is_simple = type_id == JFR_TYPE_SYMBOL || type_id == JFR_TYPE_FRAME_TYPE ||
                     type_id == JFR_TYPE_THREAD_STATE;
    bool is_unit = type_id > JFR_TYPE_CONTENT_TYPE && type_id < JFR_FIRST_EVENT;
    const char *super_type = type_id >= JFR_FIRST_EVENT        ? "jdk.jfr.Event"
                             : type_id >= JFR_FIRST_ANNOTATION ? "java.lang.annotation.Annotation"
                                                               : NULL;
    AUTO_FREE char *id = string_format("%d", type_id);
    ELEMENT(tree, "class", field_count + !!type->label + !!type->category + is_unit,
            {"name", type->name}, {"id", id}, {"superType", super_type},
            {"simpleType", is_simple ? "true" : NULL});
    for (size_t i = 0; i < field_count; i++)
        put_field(tree, &type->fields[i]);
    if (type->label)
        put_annotation(tree, JFR_TYPE_LABEL, type->label);
    if (type->category)
        put_annotation(tree, JFR_TYPE_CATEGORY, type->category);
    if (is_unit)
        put_annotation(tree, JFR_TYPE_CONTENT_TYPE, NULL);
}

void jfr_put_metadata(struct buffer *out)
{
    struct tree tree = {0};
    string_table_init(&tree.strings);
    put_element(&tree, "root", 2, NULL, 0);
    put_element(&tree, "metadata", JFR_TYPE_COUNT - JFR_TYPE_BOOLEAN, NULL, 0);
    for (enum jfr_type_id type = JFR_TYPE_BOOLEAN; type < JFR_TYPE_COUNT; type++)
        put_type(&tree, type);
    ELEMENT(&tree, "region", 0, {"locale", "en_US"}, {"gmtOffset", "0"});

    CLEANUP(buffer_deinit) struct buffer fields = {0};
    JFR_PUT_NUMBERS(&fields, 0, 0, METADATA_VERSION, tree.strings.strings.count);
    array_for_each(string, &tree.strings.strings)
        jfr_put_string(&fields, *string);
    buffer_append(&fields, tree.out.data, tree.out.size);
    jfr_put_event(out, JFR_TYPE_METADATA, &fields);
    buffer_deinit(&tree.out);
    string_table_deinit(&tree.strings);
}
