/* Reading and changing files. */
#pragma once

#include "sandbox-order.h"

void make_folder(void);
void move_file(void);
void remove_file(void);
void send_content(void);
void receive_files(void);
