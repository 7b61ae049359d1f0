#include "src/serve/entrance.h"

#include "src/protocol/token.h"

#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#define USUAL_HOST "127.0.0.1"

enum { USUAL_PORT = 8000 };

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static covey_status check_protection(const covey_options *options, bool is_local,
                                     covey_error *error)
{
    if (options->token_file && options->no_token)
        return BAD_INPUT(error,
                         "--token-file can't apply together with --no-token. Drop one of them.");
    if (options->tls_certificate && options->no_tls)
        return BAD_INPUT(error, "--tls-cert can't apply together with --no-tls. Drop one of them.");
    if (!options->tls_certificate != !options->tls_key)
        return BAD_INPUT(error, "TLS needs both --tls-cert and --tls-key");
    bool lacks_token = !options->token_file && !options->no_token,
         lacks_tls = !options->tls_certificate && !options->no_tls;
    if (is_local || (!lacks_token && !lacks_tls))
        return COVEY_OK;
    return BAD_INPUT(
        error, "other machines can reach %s, so the server needs %s%s%s", options->host,
        lacks_token ? "a token (--token-file FILE, or --no-token to let anyone in)" : "",
        lacks_token && lacks_tls ? " and " : "",
        lacks_tls
            ? "TLS (--tls-cert FILE --tls-key FILE, or --no-tls to send everything in the clear)"
            : "");
}

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned size, void *user)
{
    (void)tls, (void)user;
    static const unsigned char ours[] = "\x02h2\x08http/1.1";
    return size > 0 &&
                   SSL_select_next_proto((unsigned char **)chosen, length, ours, sizeof ours - 1,
                                         offered, size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_NOACK;
}

static covey_status refuse_file(const char *what, const char *path, covey_error *error)
{
    unsigned long code = ERR_get_error();
    const char *cause = ERR_GET_LIB(code) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(code))
                                                         : ERR_reason_error_string(code);
    ERR_clear_error();
    return BAD_INPUT(error, "cannot use %s as %s: %s", path, what,
                     cause ? cause : "it is not valid");
}

static covey_status prepare_tls(entrance *self, const covey_options *options, covey_error *error)
{
    self->tls = SSL_CTX_new(TLS_server_method());
    if (!self->tls)
        return NO_MEMORY(error);
    SSL_CTX_set_min_proto_version(self->tls, TLS1_2_VERSION);
    SSL_CTX_set_options(self->tls, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(self->tls, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_alpn_select_cb(self->tls, choose_protocol, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(self->tls, ""); /* or it would ask at the terminal */
    if (SSL_CTX_use_certificate_chain_file(self->tls, options->tls_certificate) != 1)
        return refuse_file("a certificate in PEM", options->tls_certificate, error);
    if (SSL_CTX_use_PrivateKey_file(self->tls, options->tls_key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(self->tls) != 1)
        return refuse_file("that certificate's key, in PEM and without a password",
                           options->tls_key, error);
    return COVEY_OK;
}

covey_status entrance_prepare(entrance *self, const covey_options *options, service *guarded,
                              arena *memory, covey_error *error)
{
    const char *host = options->host ? options->host : USUAL_HOST;
    char port[8];
    snprintf(port, sizeof port, "%u",
             options->port.given ? (unsigned)options->port.value : USUAL_PORT);
    int fault =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &self->address);
    if (fault != 0)
        return BAD_INPUT(error, "--host \"%s\" is no address: %s", host, gai_strerror(fault));
    TRY(check_protection(options, is_loopback(self->address->ai_addr), error));
    guarded->own_name = options->token_file || options->no_token ? NULL : host;
    if (options->token_file)
        TRY(token_read(options->token_file, memory, &guarded->token, error));
    return options->tls_certificate ? prepare_tls(self, options, error) : COVEY_OK;
}

static void let_in(struct evconnlistener *listening, evutil_socket_t descriptor,
                   struct sockaddr *peer, int size, void *user)
{
    (void)peer, (void)size;
    entrance *self = user;
    struct event_base *loop = evconnlistener_get_base(listening);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    SSL *tls = self->tls ? SSL_new(self->tls) : NULL;
    struct bufferevent *socket =
        tls ? bufferevent_openssl_socket_new(loop, descriptor, tls, BUFFEREVENT_SSL_ACCEPTING,
                                             BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS)
        : self->tls ? NULL
                    : bufferevent_socket_new(loop, descriptor, BEV_OPT_CLOSE_ON_FREE);
    if (socket)
        connection_accept(self->connections, socket);
    else
        close(descriptor);
}

static void pause_listening(struct evconnlistener *listening, void *user)
{
    (void)user;
    evconnlistener_disable(listening);
}

static void spell_url(entrance *self, const struct sockaddr *address, socklen_t size)
{
    char host[64] = "", port[8] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(self->url, sizeof self->url,
             address->sa_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
             self->tls ? "https" : "http", host, port);
}

covey_status entrance_open(entrance *self, struct event_base *loop, connection_list *connections,
                           covey_error *error)
{
    const struct addrinfo *wanted = self->address;
    spell_url(self, wanted->ai_addr, wanted->ai_addrlen);
    self->connections = connections;
    self->listener = evconnlistener_new_bind(
        loop, let_in, self, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        SOMAXCONN, wanted->ai_addr, (int)wanted->ai_addrlen);
    if (!self->listener)
        return FAIL(error, COVEY_FAILED,
                    "cannot listen on %s: %s. Choose another --port or --host.", self->url,
                    strerror(errno));
    evconnlistener_set_error_cb(self->listener, pause_listening);
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    getsockname(evconnlistener_get_fd(self->listener), (struct sockaddr *)&bound, &size);
    spell_url(self, (struct sockaddr *)&bound, size);
    return COVEY_OK;
}

void entrance_resume(entrance *self)
{
    if (self->listener)
        evconnlistener_enable(self->listener);
}

void entrance_close(entrance *self)
{
    if (self->listener)
        evconnlistener_free(self->listener);
    if (self->address)
        freeaddrinfo(self->address);
    SSL_CTX_free(self->tls);
    *self = (entrance){0};
}
