#include "report/web/gate.h"

#include <strings.h>
#include <sys/random.h>

#include "common/cleanup.h"

bool web_gate_init(struct web_gate *gate, const struct in6_addr *listen_address,
                   const web_network_list *whitelist, struct error *error)
{
    *gate = (struct web_gate){
        .is_loopback_only = web_address_is_loopback(listen_address),
        .whitelist = whitelist && whitelist->count ? whitelist : NULL,
    };
    gethostname(gate->host_name, sizeof(gate->host_name) - 1);

    uint8_t secret[WEB_TOKEN_LENGTH / 2];
    if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
        return error_system(error, "get random bytes for the server's token");
    for (size_t i = 0; i < sizeof(secret); i++)
        snprintf(gate->token + 2 * i, 3, "%02x", secret[i]);
    return true;
}

bool web_gate_admits_peer(const struct web_gate *gate, const struct in6_addr *peer)
{
    return gate->whitelist ? web_networks_contain(gate->whitelist, peer)
                           : web_address_is_loopback(peer);
}

/* Any port will do, since a tunnel changes it; beyond loopback, NAT changes the address too. */
bool web_gate_admits_host(const struct web_gate *gate, const char *host)
{
    if (!host || !*host)
        return false;
    size_t name_length = strcspn(host, ":");
    if (!gate->is_loopback_only && name_length == strlen(gate->host_name) &&
        strncasecmp(host, gate->host_name, name_length) == 0)
        return true;

    struct web_endpoint named = {0};
    struct error ignored;
    if (!web_endpoint_parse(host, &named, &ignored))
        return false;
    return !gate->is_loopback_only || web_address_is_loopback(&named.address);
}

const char *web_gate_strip_token(const struct web_gate *gate, const char *url)
{
    if (*url++ != '/' || strcspn(url, "/") != WEB_TOKEN_LENGTH)
        return NULL;
    /* The time taken must not tell how much of a guess was right. */
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < WEB_TOKEN_LENGTH; i++)
        difference |= url[i] ^ gate->token[i];
    return difference ? NULL : url + WEB_TOKEN_LENGTH;
}
