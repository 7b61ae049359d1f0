/* Ending the job when rank 0 has died. srun lets the other ranks live on, and they would wait for
 * its next message until the time limit.
 *
 * Silence is no sign of death, since rank 0 may be reading, slow or suspended for any length of
 * time. So a few ranks hold a TCP connection to it, which carries no data, and which its kernel
 * breaks when the process is gone. Where they can't connect, the job runs without.
 */
#ifndef COVEY_CLI_LIFELINE_H
#define COVEY_CLI_LIFELINE_H

/* Collective over MPI_COMM_WORLD. It lasts as long as the process. */
void lifeline_hold(void);

#endif
