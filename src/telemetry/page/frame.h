/* The page without its data: the files of web/, which the script `embed` joins at build time. */
#ifndef COVEY_TELEMETRY_PAGE_FRAME_H
#define COVEY_TELEMETRY_PAGE_FRAME_H

extern const unsigned char page_frame[]; /* ends with a zero */

#endif
