/* IP addresses and networks. IPv4 is held in its IPv6-mapped form, so that one rule fits both. */
#pragma once

#include <netinet/in.h>

#include "common/array.h"
#include "common/error.h"

struct web_endpoint {
    struct in6_addr address;
    uint16_t port;
};

struct web_network {
    struct in6_addr address;
    unsigned prefix_bits; /* of the 128 */
};

typedef ARRAY(struct web_network) web_network_list;

struct web_address_text {
    char text[INET6_ADDRSTRLEN];
};

bool web_address_parse(const char *text, struct in6_addr *address);
struct web_address_text web_address_format(const struct in6_addr *address);
bool web_address_is_loopback(const struct in6_addr *address);

/* ADDRESS:PORT, [ADDRESS]:PORT, ADDRESS or PORT. What is left out keeps its value. */
bool web_endpoint_parse(const char *text, struct web_endpoint *endpoint, struct error *error);
struct web_endpoint web_endpoint_from_socket(const struct sockaddr *address);
socklen_t web_endpoint_to_socket(const struct web_endpoint *endpoint,
                                 struct sockaddr_storage *address);

/* Appends addresses or CIDR blocks, joined by commas. */
bool web_networks_parse(const char *text, web_network_list *networks, struct error *error);
bool web_networks_contain(const web_network_list *networks, const struct in6_addr *address);
