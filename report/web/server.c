#include "report/web/server.h"

#include <signal.h>

#include "common/cleanup.h"
#include "common/lazy/microhttpd.h"
#include "common/text.h"
#include "report/web/gate.h"

enum {
    MAX_CONNECTIONS = 512,
    MAX_STRANGERS = 256, /* connections that have not shown the token; the oldest makes room */
    STRANGER_TIMEOUT_S = 10,
    GUEST_TIMEOUT_S = 60,
    CONNECTION_MEMORY = 64 << 10, /* bounds the URL and the headers */
};

static const struct web_parameter security_headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
     "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

struct web_server {
    struct web_server_options options;
    struct web_gate gate;
    struct MHD_Daemon *daemon;
    char *url;
    ARRAY(struct MHD_Connection *) strangers; /* the oldest first */
};

typedef ARRAY(struct web_parameter) parameter_list;

static void tell(const struct web_server *server, const struct sockaddr *address, bool is_accepted,
                 const char *reason)
{
    struct web_endpoint peer = web_endpoint_from_socket(address);
    if (server->options.on_peer)
        server->options.on_peer(server->options.context, web_address_format(&peer.address).text,
                                is_accepted, reason);
}

static enum MHD_Result on_accept(void *context, const struct sockaddr *address,
                                 UNUSED socklen_t size)
{
    struct web_server *server = context;
    struct web_endpoint peer = web_endpoint_from_socket(address);
    if (web_gate_admits_peer(&server->gate, &peer.address))
        return MHD_YES;
    tell(server, address, false,
         server->gate.whitelist ? "it is not on the whitelist" : "it is not on loopback");
    return MHD_NO;
}

static bool forget_stranger(struct web_server *server, const struct MHD_Connection *connection)
{
    for (size_t i = 0; i < server->strangers.count; i++) {
        if (server->strangers.items[i] == connection) {
            array_splice(&server->strangers, i, 1, 0);
            return true;
        }
    }
    return false;
}

static void on_connection(void *context, struct MHD_Connection *connection, UNUSED void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    struct web_server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget_stranger(server, connection);
        return;
    }
    if (server->strangers.count == MAX_STRANGERS) {
        struct MHD_Connection *oldest = server->strangers.items[0];
        shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                 SHUT_RDWR);
        forget_stranger(server, oldest);
    }
    array_push(&server->strangers, connection);
}

/* Takes the response's body. */
static enum MHD_Result send_response(struct MHD_Connection *connection,
                                     struct web_response *response, const char *location)
{
    size_t size = response->body.size;
    AUTO_FREE char *body = buffer_take_text(&response->body);
    struct MHD_Response *reply = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
    if (!reply)
        return MHD_NO;
    body = NULL;
    for (size_t i = 0; i < COUNT_OF(security_headers); i++)
        MHD_add_response_header(reply, security_headers[i].name, security_headers[i].value);
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE,
                            response->content_type ?: "text/plain; charset=utf-8");
    if (location)
        MHD_add_response_header(reply, MHD_HTTP_HEADER_LOCATION, location);
    enum MHD_Result queued =
        MHD_queue_response(connection, location ? MHD_HTTP_FOUND : response->status, reply);
    MHD_destroy_response(reply);
    return queued;
}

/* Called once the headers are in. An answer given this early also closes the connection. */
static enum MHD_Result admit(struct web_server *server, struct MHD_Connection *connection,
                             const char *url)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    const char *refusal = NULL;
    if (!web_gate_admits_host(&server->gate, host))
        refusal = "it asked for a foreign Host";
    else if (!web_gate_strip_token(&server->gate, url))
        refusal = "its token is missing or wrong";
    if (refusal) {
        tell(server, peer, false, refusal);
        struct web_response response = {0};
        web_respond_error(&response, WEB_FORBIDDEN, "Open the whole URL that prof printed.");
        return send_response(connection, &response, NULL);
    }
    if (forget_stranger(server, connection)) {
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, GUEST_TIMEOUT_S);
        tell(server, peer, true,
             server->gate.whitelist ? "it is on the whitelist and has the token"
                                    : "it is on loopback and has the token");
    }
    return MHD_YES;
}

static enum MHD_Result add_parameter(void *context, UNUSED enum MHD_ValueKind kind,
                                     const char *name, const char *value)
{
    array_push((parameter_list *)context, (struct web_parameter){name, value ?: ""});
    return MHD_YES;
}

static enum MHD_Result answer(struct web_server *server, struct MHD_Connection *connection,
                              const char *url, const char *method)
{
    struct web_response response = {.status = WEB_OK};
    const char *path = web_gate_strip_token(&server->gate, url);
    if (!*path) {
        AUTO_FREE char *with_slash = string_format("%s/", url);
        return send_response(connection, &response, with_slash);
    }

    parameter_list parameters = {0};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &parameters);
    struct web_request request = {
        .path = path + 1,
        .is_post = text_equals(method, "POST"),
        .parameters = parameters.items,
        .parameter_count = parameters.count,
    };
    if (request.is_post || text_equals(method, "GET") || text_equals(method, "HEAD"))
        server->options.handler(server->options.context, &request, &response);
    else
        web_respond_error(&response, WEB_WRONG_METHOD, "Use GET or POST.");
    array_deinit(&parameters);
    return send_response(connection, &response, NULL);
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *url,
                                  const char *method, UNUSED const char *version,
                                  UNUSED const char *upload, size_t *upload_size, void **is_begun)
{
    if (!*is_begun) {
        *is_begun = server;
        return admit(server, connection, url);
    }
    return *upload_size ? MHD_NO : answer(server, connection, url, method);
}

static char *format_authority(const char *host, unsigned port)
{
    return string_format(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

/* Fills in the port, if it was left to the kernel. */
static int open_listener(struct web_endpoint *endpoint, struct error *error)
{
    AUTO_FREE char *authority =
        format_authority(web_address_format(&endpoint->address).text, endpoint->port);
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = web_endpoint_to_socket(endpoint, &storage);
    const int on = 1;
    AUTO_CLOSE int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
        bind(fd, address, size) != 0 || listen(fd, MAX_CONNECTIONS) != 0 ||
        getsockname(fd, address, &size) != 0) {
        error_system(error, "listen on %s", authority);
        return -1;
    }
    *endpoint = web_endpoint_from_socket(address);
    return take_fd(&fd);
}

static char *format_url(const struct web_gate *gate, const struct web_endpoint *endpoint)
{
    struct web_address_text address = web_address_format(&endpoint->address);
    bool is_any = text_equals(address.text, "0.0.0.0") || text_equals(address.text, "::");
    AUTO_FREE char *authority =
        format_authority(is_any ? gate->host_name : address.text, endpoint->port);
    return string_format("http://%s/%s/", authority, gate->token);
}

static struct MHD_Daemon *start_daemon(struct web_server *server, int listener)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    struct MHD_OptionItem limits[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, STRANGER_TIMEOUT_S, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, on_accept, server,
                         on_request, server, MHD_OPTION_ARRAY, limits, MHD_OPTION_NOTIFY_CONNECTION,
                         on_connection, server, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return daemon;
}

struct web_server *web_server_create(const struct web_server_options *options, struct error *error)
{
    struct web_endpoint endpoint = {0};
    if (options->listen)
        endpoint = *options->listen;
    else
        web_address_parse("localhost", &endpoint.address);

    AUTO_FREE struct web_server *server = NEW(struct web_server);
    server->options = *options;
    if (!web_gate_init(&server->gate, &endpoint.address, options->whitelist, error))
        return NULL;
    int listener = open_listener(&endpoint, error);
    if (listener < 0)
        return NULL;
    server->daemon = start_daemon(server, listener);
    if (!server->daemon) {
        error_system(error, "start the web server");
        return NULL;
    }
    server->url = format_url(&server->gate, &endpoint);
    return TAKE(server);
}

void web_server_destroy(struct web_server *server)
{
    MHD_stop_daemon(server->daemon);
    array_deinit(&server->strangers);
    free(server->url);
    free(server);
}

const char *web_server_url(const struct web_server *server)
{
    return server->url;
}
