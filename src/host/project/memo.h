/* What was learnt by reading a folder's files, kept so that a later start need not read them. */
#pragma once

#include "project/inventory.h"

typedef struct CordonMemo CordonMemo;

/* @question names all that an answer depends on besides the file's bytes. */
CordonMemo *cordon_memo_open(const char *folder, const char *question);
/* Stores the answers that were recalled or noted, if that would save time. */
void cordon_memo_close(CordonMemo *memo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMemo, cordon_memo_close)

/* Returns: (nullable): the answer for the file with that stamp. It lasts as long as @memo. */
const char *cordon_memo_recall(CordonMemo *memo, const CordonStamp *stamp);
/* An @answer of more than 64 bytes is not kept. */
void cordon_memo_note(CordonMemo *memo, const CordonStamp *stamp, const char *answer);
