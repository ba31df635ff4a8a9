#include "report/web/route.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"
#include "report/web/files.h"

static void begin(struct web_response *response, enum web_status status, const char *content_type)
{
    response->status = status;
    response->content_type = content_type;
    response->body.size = 0;
}

void web_respond_error(struct web_response *response, enum web_status status, const char *format,
                       ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    begin(response, status, "text/plain; charset=utf-8");
    text_append_printable(&response->body, message, strlen(message));
    buffer_append_byte(&response->body, '\n');
}

void web_respond_file(struct web_response *response, const char *name)
{
    const struct web_file *file = web_file_named(name);
    if (!file) {
        web_respond_error(response, WEB_NOT_FOUND, "There is no such page.");
        return;
    }
    begin(response, WEB_OK, web_file_content_type(file));
    buffer_append(&response->body, file->text, file->size);
}

static int append_json(const char *text, size_t size, void *body)
{
    buffer_append(body, text, size);
    return 0;
}

void web_respond_json(struct web_response *response, json_t *value)
{
    begin(response, WEB_OK, "application/json");
    size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(15);
    if (json_dump_callback(value, append_json, &response->body, flags) != 0)
        web_respond_error(response, WEB_FAILED, "The answer cannot be written as JSON.");
    json_decref(value);
}

const char *web_parameter(const struct web_request *request, const char *name, const char *fallback)
{
    for (size_t i = 0; i < request->parameter_count; i++)
        if (text_equals(request->parameters[i].name, name))
            return request->parameters[i].value;
    return fallback;
}

void web_dispatch(const struct web_route *routes, void *context, const struct web_request *request,
                  struct web_response *response)
{
    for (const struct web_route *route = routes; route->path; route++) {
        if (text_ends_with(route->path, "/") && text_starts_with(request->path, route->path)) {
            struct web_request inner = *request;
            inner.path += strlen(route->path);
            route->handler(context, &inner, response);
            return;
        }
        if (text_equals(request->path, route->path)) {
            if (route->is_post == request->is_post)
                route->handler(context, request, response);
            else
                web_respond_error(response, WEB_WRONG_METHOD, "Use %s for this.",
                                  route->is_post ? "POST" : "GET");
            return;
        }
    }
    web_respond_file(response, request->path);
}
