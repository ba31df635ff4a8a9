/*
 * Decides who may use a server. The token is the first part of every path: relative URLs carry it
 * by themselves, and unlike a cookie it does not go to the machine's other ports.
 */
#pragma once

#include <limits.h>

#include "report/web/address.h"

enum {
    WEB_TOKEN_LENGTH = 32
};

struct web_gate {
    char token[WEB_TOKEN_LENGTH + 1];
    char host_name[HOST_NAME_MAX + 1];
    bool is_loopback_only;
    const web_network_list *whitelist; /* NULL: all of loopback */
};

bool web_gate_init(struct web_gate *gate, const struct in6_addr *listen_address,
                   const web_network_list *whitelist, struct error *error);

bool web_gate_admits_peer(const struct web_gate *gate, const struct in6_addr *peer);
/* By its Host header, which gives away a foreign page whose name was pointed at this machine. */
bool web_gate_admits_host(const struct web_gate *gate, const char *host);
/* What follows /TOKEN in `url`, or NULL if it has no token or a wrong one. */
const char *web_gate_strip_token(const struct web_gate *gate, const char *url);
