/* Removes the unwinder's last words before abort(), and with them its use of stdio. */

#include <stdio.h>

#define fprintf(...) ((void)0)
#define fflush(...) ((void)0)
