/* Stands in for libFuzzer's main(), so that every build can replay a corpus. */
#include <glib.h>
#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autofree char *data = NULL;
        gsize size = 0;

        if (!g_file_get_contents(argv[i], &data, &size, NULL))
            g_error("cannot read %s", argv[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)data, size);
    }
    printf("replayed %d\n", argc - 1);
    return 0;
}
