/* Signals that would otherwise end the program without a word, or leave half a file behind. */
#pragma once

/* A closed pipe and a file size limit make a write fail. A file that shrinks gives a message. */
void signals_init();

/* Has a signal that ends the program remove this file first. NULL for none. */
void signals_remove_on_exit(const char *path);
