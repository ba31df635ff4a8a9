/*
 * The HTTP server of the viewer and the monitor. Its handler sees only requests from an admitted
 * peer, with our own Host and the token. Pages may load from and connect to nothing but the server,
 * and may have no inline script, <style> or style attribute; `element.style` works.
 */
#pragma once

#include "report/web/address.h"
#include "report/web/route.h"

/* What it points to must outlive the server. */
struct web_server_options {
    const struct web_endpoint *listen; /* NULL: 127.0.0.1 and any free port */
    const web_network_list *whitelist; /* NULL or empty: all of loopback, and nobody else */

    /* Both are called on the server's one thread, which has all signals blocked. */
    web_handler *handler;
    /* Optional. Told of each refusal, and of each connection's first accepted request. */
    void (*on_peer)(void *context, const char *address, bool is_accepted, const char *reason);
    void *context;
};

struct web_server;

/* It serves from here on. */
struct web_server *web_server_create(const struct web_server_options *options, struct error *error);
/* Returns once the handler is no longer running. */
void web_server_destroy(struct web_server *server);

/* http://ADDRESS:PORT/TOKEN/, which is the handler's path "". */
const char *web_server_url(const struct web_server *server);
