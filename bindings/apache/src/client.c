#include "client.h"

#include "text.h"

// Room for an IPv6 address with a zone, or a network.
enum { ADDRESS_SIZE = 64 };

// A connection's last answer, which spares its other requests the parsing. It is overwritten, so that a
// proxy's long connection for many clients doesn't grow.
typedef struct {
    char address[ADDRESS_SIZE], key[ADDRESS_SIZE];
} last_client;

const char *client_key(const request_rec *r, const char **fault) {
    last_client *last = ap_get_module_config(r->connection->conn_config, &sluicegate_module);
    if (last && strcmp(last->address, r->useragent_ip) == 0) {
        return last->key;
    }
    sluicegate_text *key = NULL, *error = NULL;
    if (sluicegate_client_key(r->useragent_ip, strlen(r->useragent_ip), NULL, 0, NULL, &key, &error) !=
        SLUICEGATE_OK) {
        *fault = text_take(r->pool, error);
        return NULL;
    }
    if (!last) {
        last = apr_palloc(r->connection->pool, sizeof *last);
        ap_set_module_config(r->connection->conn_config, &sluicegate_module, last);
    }
    apr_cpystrn(last->address, r->useragent_ip, ADDRESS_SIZE);
    apr_cpystrn(last->key, sluicegate_text_data(key), ADDRESS_SIZE);
    sluicegate_text_free(key);
    return last->key;
}
