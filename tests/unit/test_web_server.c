#include "common/cleanup.h"
#include "common/text.h"
#include "report/web/files.h"
#include "report/web/server.h"
#include "tests/unit/unit.h"

struct site {
    struct web_server *server;
    struct web_endpoint endpoint;
    char token[64];
    struct buffer reply;
};

static void echo(UNUSED void *context, const struct web_request *request,
                 struct web_response *response)
{
    buffer_printf(&response->body, "<%s|%s>", request->path, web_parameter(request, "q", "none"));
}

static void handle(void *context, const struct web_request *request, struct web_response *response)
{
    static const struct web_route routes[] = {
        {.path = "", .handler = echo},
        {.path = "below/", .handler = echo},
        {.path = "change", .handler = echo, .is_post = true},
        {0},
    };
    web_dispatch(routes, context, request, response);
}

static int open_site(void **state)
{
    struct site *site = *state = NEW(struct site);
    struct error error = {0};
    site->server = web_server_create(&(struct web_server_options){.handler = handle}, &error);
    char authority[64];
    return !site->server ||
           sscanf(web_server_url(site->server), "http://%63[^/]/%63[^/]", authority, site->token) !=
               2 ||
           !web_endpoint_parse(authority, &site->endpoint, &error);
}

static int close_site(void **state)
{
    struct site *site = *state;
    web_server_destroy(site->server);
    buffer_deinit(&site->reply);
    free(site);
    return 0;
}

static const char *ask(struct site *site, const char *method, const char *token, const char *path,
                       const char *host)
{
    struct sockaddr_storage address;
    socklen_t size = web_endpoint_to_socket(&site->endpoint, &address);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, size), 0);
    dprintf(fd, "%s /%s%s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", method, token, path,
            host);
    site->reply.size = 0;
    char chunk[4096];
    for (ssize_t count; (count = read(fd, chunk, sizeof(chunk))) > 0;)
        buffer_append(&site->reply, chunk, count);
    return buffer_text(&site->reply);
}

static void expect(struct site *site, const char *method, const char *path, const char *part)
{
    const char *reply = ask(site, method, site->token, path, "localhost:1");
    assert_contains(reply, part);
}

TEST(routes_see_the_path_below_their_mount)
{
    expect(*state, "GET", "/", "<|none>");
    expect(*state, "GET", "/below/a/b?q=x%26y", "<a/b|x&y>");
    expect(*state, "POST", "/change", "<change|none>");
    expect(*state, "GET", "/change", "HTTP/1.1 405");
    expect(*state, "DELETE", "/", "HTTP/1.1 405");
    expect(*state, "GET", "", "HTTP/1.1 302");
    expect(*state, "GET", "/web/../../etc/passwd", "HTTP/1.1 404");
    expect(*state, "GET", "/", "Content-Security-Policy: default-src 'none'");
}

TEST(embedded_files_are_served_whole)
{
    for (const struct web_file *file = web_files; file->name; file++) {
        assert_int_equal(strlen(file->text), file->size);
        AUTO_FREE char *path = string_format("/%s", file->name);
        expect(*state, "GET", path, file->text);
    }
}

TEST(a_wrong_token_or_a_foreign_host_gets_nothing)
{
    struct site *site = *state;
    AUTO_FREE char *wrong = string_copy(site->token);
    wrong[strlen(wrong) - 1] = 'x';
    AUTO_FREE char *longer = string_format("%s0", site->token);
    const char *const cases[][2] = {
        {"", "localhost"},
        {wrong, "localhost"},
        {longer, "localhost"},
        {site->token + 1, "localhost"},
        {site->token, "example.com"},
        {site->token, "localhost.example.com:80"},
        {site->token, "192.0.2.1"},
        {site->token, "80"},
        {site->token, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *reply = ask(site, "GET", cases[i][0], "/", cases[i][1]);
        assert_true(text_starts_with(reply, "HTTP/1.1 403"));
        assert_null(strstr(reply, "<|"));
    }
}

static bool is_listed(const char *list, const char *peer)
{
    web_network_list networks = {0};
    struct in6_addr address;
    struct error error = {0};
    assert_true(web_networks_parse(list, &networks, &error) && web_address_parse(peer, &address));
    bool contains = web_networks_contain(&networks, &address);
    array_deinit(&networks);
    return contains;
}

TEST(networks_match_by_their_prefix)
{
    assert_true(is_listed("192.0.2.7", "192.0.2.7"));
    assert_true(is_listed("192.0.2.7", "::ffff:192.0.2.7"));
    assert_false(is_listed("192.0.2.7", "192.0.2.6"));
    assert_true(is_listed("::1,192.0.2.64/26", "192.0.2.127"));
    assert_false(is_listed("::1,192.0.2.64/26", "192.0.2.128"));
    assert_false(is_listed("0.0.0.0/0", "2001:db8::1"));
    assert_true(is_listed("2001:db8::/32", "2001:db8:ffff::1"));
    assert_false(is_listed("2001:db8::/32", "2001:db9::1"));

    const char *const wrong[] = {"", "host", "192.0.2.0/33", "192.0.2.0/", "::/129", "1.2.3/8"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        web_network_list networks = {0};
        struct error error = {0};
        assert_false(web_networks_parse(wrong[i], &networks, &error));
        assert_true(error.is_usage);
    }
}

TEST(an_endpoint_keeps_what_is_left_out)
{
    const char *const cases[][2] = {
        {"192.0.2.1:80", "192.0.2.1 80"},
        {"[::1]:0", "::1 0"},
        {"::1", "::1 7"},
        {"8080", ":: 8080"},
        {":8080", ":: 8080"},
        {"localhost", "127.0.0.1 7"},
        {"192.0.2.1:65536", ""},
        {"name:80", ""},
        {"[:80", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct web_endpoint endpoint = {.port = 7};
        struct error error = {0};
        char text[64] = "";
        if (web_endpoint_parse(cases[i][0], &endpoint, &error))
            snprintf(text, sizeof(text), "%s %u", web_address_format(&endpoint.address).text,
                     endpoint.port);
        assert_string_equal(text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_see_the_path_below_their_mount),
        cmocka_unit_test(embedded_files_are_served_whole),
        cmocka_unit_test(a_wrong_token_or_a_foreign_host_gets_nothing),
        cmocka_unit_test(networks_match_by_their_prefix),
        cmocka_unit_test(an_endpoint_keeps_what_is_left_out),
    };
    return cmocka_run_group_tests(tests, open_site, close_site);
}
