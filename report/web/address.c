#include "report/web/address.h"

#include <arpa/inet.h>

#include "common/cleanup.h"
#include "common/text.h"

enum {
    ADDRESS_BITS = 128,
    IPV4_BITS = 32,
    IPV4_OFFSET = 12,
};

static struct in6_addr mapped(struct in_addr ipv4)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.s6_addr + IPV4_OFFSET, &ipv4, sizeof(ipv4));
    return address;
}

bool web_address_parse(const char *text, struct in6_addr *address)
{
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text_equals(text, "localhost") ? "127.0.0.1" : text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    *address = mapped(ipv4);
    return true;
}

struct web_address_text web_address_format(const struct in6_addr *address)
{
    struct web_address_text out = {0};
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + IPV4_OFFSET, out.text, sizeof(out.text));
    else
        inet_ntop(AF_INET6, address, out.text, sizeof(out.text));
    return out;
}

bool web_address_is_loopback(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET);
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool parse_number(const char *text, unsigned max, unsigned *number)
{
    if (!is_number(text) || strtoul(text, NULL, 10) > max)
        return false;
    *number = strtoul(text, NULL, 10);
    return true;
}

bool web_endpoint_parse(const char *text, struct web_endpoint *endpoint, struct error *error)
{
    AUTO_FREE char *copy = string_copy(text);
    char *host = copy, *port = NULL;
    char *colon = strrchr(copy, ':');
    if (is_number(copy)) {
        port = copy;
        host = NULL;
    } else if (colon && (colon == strchr(copy, ':') || colon[-1] == ']')) {
        *colon = '\0';
        port = colon + 1;
    }
    if (host && *host == '[' && text_ends_with(host, "]")) {
        host[strlen(host) - 1] = '\0';
        host++;
    }

    unsigned number = endpoint->port;
    if (host && *host && !web_address_parse(host, &endpoint->address))
        error_usage(error, "'%s' is not an IP address", host);
    else if (port && !parse_number(port, UINT16_MAX, &number))
        error_usage(error, "'%s' is not a port from 0 to 65535", port);
    else {
        endpoint->port = number;
        return true;
    }
    return error_hint(error, "write 127.0.0.1:8080 or [::1]:8080; port 0 takes any free one");
}

struct web_endpoint web_endpoint_from_socket(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
        return (struct web_endpoint){mapped(ipv4->sin_addr), ntohs(ipv4->sin_port)};
    }
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    return (struct web_endpoint){ipv6->sin6_addr, ntohs(ipv6->sin6_port)};
}

socklen_t web_endpoint_to_socket(const struct web_endpoint *endpoint,
                                 struct sockaddr_storage *address)
{
    if (IN6_IS_ADDR_V4MAPPED(&endpoint->address)) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
        memcpy(&ipv4.sin_addr, endpoint->address.s6_addr + IPV4_OFFSET, sizeof(ipv4.sin_addr));
        memcpy(address, &ipv4, sizeof(ipv4));
        return sizeof(ipv4);
    }
    struct sockaddr_in6 ipv6 = {
        .sin6_family = AF_INET6,
        .sin6_port = htons(endpoint->port),
        .sin6_addr = endpoint->address,
    };
    memcpy(address, &ipv6, sizeof(ipv6));
    return sizeof(ipv6);
}

static bool parse_network(const char *text, struct web_network *network)
{
    AUTO_FREE char *copy = string_copy(text);
    char *prefix = copy;
    const char *address = strsep(&prefix, "/");
    unsigned width = strchr(address, ':') ? ADDRESS_BITS : IPV4_BITS, bits = width;
    if (!web_address_parse(address, &network->address) ||
        (prefix && !parse_number(prefix, width, &bits)))
        return false;
    network->prefix_bits = ADDRESS_BITS - width + bits;
    return true;
}

bool web_networks_parse(const char *text, web_network_list *networks, struct error *error)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        struct web_network network;
        if (!parse_network(word, &network)) {
            error_usage(error, "'%s' is neither an IP address nor a CIDR block", word);
            return error_hint(error, "write 192.0.2.7,198.51.100.0/24 or 2001:db8::/32");
        }
        array_push(networks, network);
    }
    return true;
}

static bool network_contains(const struct web_network *network, const struct in6_addr *address)
{
    for (unsigned bit = 0; bit < network->prefix_bits; bit++)
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

bool web_networks_contain(const web_network_list *networks, const struct in6_addr *address)
{
    array_for_each(network, networks)
        if (network_contains(network, address))
            return true;
    return false;
}
