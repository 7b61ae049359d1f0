/* Ending a job that can't go on, above all when rank 0 has died. srun lets the other ranks live on,
 * and they would wait for its next message until the time limit.
 *
 * Silence is no sign of death, since rank 0 may be reading, slow or suspended for any length of
 * time. So a few ranks hold a TCP connection to it, which carries no data, and which its kernel
 * breaks when the process is gone. Where they can't connect, the job runs without.
 */
#ifndef COVEY_CLI_LIFELINE_H
#define COVEY_CLI_LIFELINE_H

/* Until all ranks have met, nothing tells of one that died. So between these two calls, of which
 * the first precedes MPI's start, the process has ten minutes, and then exits. */
void lifeline_begin_meeting(void);
void lifeline_end_meeting(void);

/* Collective over MPI_COMM_WORLD. It lasts as long as the process. */
void lifeline_hold(void);

#endif
