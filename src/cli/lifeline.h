/* Ending a job whose rank 0 has frozen or died. The other ranks would wait for its next message
 * until the time limit.
 *
 * Silence in MPI is no sign of either, since rank 0 may be reading or flushing for any length of
 * time. So a thread of its own takes TCP connections and closes them, and a few ranks keep making
 * them. They carry no data. Where none can be made, the job runs without.
 */
#ifndef COVEY_CLI_LIFELINE_H
#define COVEY_CLI_LIFELINE_H

/* Collective over MPI_COMM_WORLD. It lasts as long as the process. */
void lifeline_hold(void);

#endif
