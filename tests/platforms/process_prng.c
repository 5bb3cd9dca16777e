// Rust asks Windows 10 for random bytes by a function that Wine 8 lacks. This gives it through an older one.

#include <stddef.h>

unsigned char SystemFunction036(void *bytes, unsigned long length);

__declspec(dllexport) int ProcessPrng(void *bytes, size_t length) {
    return SystemFunction036(bytes, (unsigned long)length);
}
