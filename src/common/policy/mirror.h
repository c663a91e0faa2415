/* The registries that a user's package tools are set to, and what a guest's tools are told. */
#pragma once

#include "base/json.h"

typedef enum {
    CORDON_MIRROR_MAIN,  /* stands in for the public registry */
    CORDON_MIRROR_EXTRA, /* searched as well */
    CORDON_MIRROR_NAMED, /* used for what asks for it by name */
} CordonMirrorRole;

/* @url, @host and @name hold no character that needs quoting within a string of any format. */
typedef struct {
    CordonMirrorRole role;
    const char *client; /* whose setting it is */
    char *url;          /* with no login, query or fragment */
    char *host;
    guint16 port;
    gboolean tls;
    char *name;         /* an npm scope, or an id; or NULL */
    char *covers;       /* Maven's mirrorOf, or NULL */
    char *user;         /* NULL unless it is known, and too short to be a token */
    char *login;        /* as it stood in the URL, or NULL */
    gboolean has_login; /* in its URL or elsewhere */
    const char *secret; /* while a guest is configured: the --secret for its host, or NULL */
} CordonMirror;

typedef struct {
    const char *tool; /* a preset's name */
    GPtrArray *list;  /* CordonMirror, the strongest setting first */
    GPtrArray *notes; /* why a setting was passed over; they quote no URL */
    GStrv settings;   /* NAME=VALUE: what else decides where Go fetches from */
} CordonMirrors;

CordonMirrors *cordon_mirrors_new(const char *tool);
void cordon_mirrors_free(CordonMirrors *mirrors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMirrors, cordon_mirrors_free)

void cordon_mirrors_note(CordonMirrors *mirrors, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Expands each ${VARIABLE} of @url, which may be NULL or empty. @name is nullable.
 * Returns: (transfer none): NULL if that adds nothing, as when @client's has been set already.
 */
CordonMirror *cordon_mirrors_add(CordonMirrors *mirrors, const char *client, CordonMirrorRole role,
                                 const char *name, const char *url);

/* Returns: (transfer none): the main mirror of @client, or else of any; or NULL. */
const CordonMirror *cordon_mirrors_main(const CordonMirrors *mirrors, const char *client);

/* Returns: @url with no final slash, for a client that adds its own. */
char *cordon_mirror_base(const char *url);

/* Returns: (transfer none): the path in its URL. */
const char *cordon_mirror_url_path(const CordonMirror *mirror);

/* Returns: the rule for fetching from its host; if @narrow, only from beneath that path. */
char *cordon_mirror_rule(const CordonMirror *mirror, gboolean narrow);

/* Keeps @user, which may be NULL, if it cannot be a token. */
void cordon_mirror_set_user(CordonMirror *mirror, const char *user);

/* Returns: the text of a settings file, without a BOM; NULL, with a note unless it is missing. */
char *cordon_mirrors_read(CordonMirrors *mirrors, const char *path);
json_t *cordon_mirrors_read_toml(CordonMirrors *mirrors, const char *path);

/* Notes which of @mirrors ~/.netrc has a login for, and as whom. */
void cordon_mirrors_read_netrc(CordonMirrors *mirrors);

/* Returns: (transfer none): a variable of the host's, or NULL if it is empty. */
const char *cordon_mirrors_variable(const char *name);

/* Returns: the path in @variable, or else @name in the home folder. */
char *cordon_mirrors_path(const char *variable, const char *name);

/* In a guest's file, a secret's name between two of these stands for its placeholder. */
#define CORDON_SECRET_MARK "\001"
#define CORDON_SECRET_FORMAT CORDON_SECRET_MARK "%s" CORDON_SECRET_MARK

typedef struct {
    const char *path; /* absolute, or from "~/" for both root and the user */
    GString *text;
} CordonGuestFile;

GPtrArray *cordon_guest_files_new(void);

/* Returns: (transfer none): the text of @path, to append to. @path must outlive @files. */
GString *cordon_guest_file(GPtrArray *files, const char *path);

/* Adds the line by which pip, uv, Poetry and Go log in to @mirror, if it has a secret. */
void cordon_guest_files_add_netrc(GPtrArray *files, const CordonMirror *mirror);
