/* Marks the symbols that a shared restride exports. A static one exports none, so it cannot clash with another. */
#ifndef RESTRIDE_EXPORT_H
#define RESTRIDE_EXPORT_H

#ifdef RESTRIDE_SHARED
#define RESTRIDE_API __attribute__((visibility("default")))
#else
#define RESTRIDE_API
#endif

#endif
