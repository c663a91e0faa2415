/* The CAs that a program trusts when it can open no file. */
#pragma once

#include <openssl/x509.h>

/* Adds each PEM certificate in the file @fd, which it takes, to @store. */
void cordon_roots_load(X509_STORE *store, int fd);
