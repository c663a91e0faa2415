#include "http/roots.h"

#include <openssl/err.h>
#include <openssl/pem.h>

void cordon_roots_load(X509_STORE *store, int fd)
{
    BIO *text = BIO_push(BIO_new(BIO_f_buffer()), BIO_new_fd(fd, BIO_CLOSE));

    /* A damaged certificate is passed over, so that it does not take the rest with it. */
    for (;;) {
        X509 *root = PEM_read_bio_X509_AUX(text, NULL, NULL, NULL);
        unsigned long problem = ERR_peek_last_error();

        ERR_clear_error();
        if (root)
            X509_STORE_add_cert(store, root);
        else if (!problem || ERR_GET_REASON(problem) == PEM_R_NO_START_LINE)
            break;
        X509_free(root);
    }
    BIO_free_all(text);
}
