// What the C files of the folder above put into the page, once unpack.js has unpacked it.
// What was not measured is NaN in a Column and null elsewhere.

type Column = Float64Array;
type Table<Name extends string> = Record<Name, Column>;

interface Finding {
    kind: string;
    text: string;
    location: string;
    cause: string;
    factor: number | null;
    ranks: (number | [first: number, last: number])[];
    from: number | null;
    until: number | null;
    cost: number | null;
}

interface Member {
    member: string;
    score: number | null;
    weight: number;
    seconds: number;
    level?: number;
    shard?: number | null;
    quantile?: number;
}

interface Stage {
    stage: string;
    families: Record<number, string>; // the member of each
    shards: (number | null)[]; // by task, as is the next
    folds: (number | null)[];
}

interface Overview {
    job: string;
    path: string;
    output: string;
    slurmJob: string;
    slurmStep: string;
    started: number | null;
    seconds: number;
    finished: boolean;
    rankCount: number;
    spanCount: number;
    verdict: string;
    balanceSaving: number | null;
    findings: Finding[];
    phases: string[];
    summary: Record<string, string | number | boolean | null>;
    members: Member[] | null;
    stages: Stage[] | null;
    calls: Record<string, { calls: number; seconds: number; bytes: number }> | null;
}

interface Timeline {
    spans: Table<"row" | "thread" | "phase" | "ending" | "isBackup" | "task" | "family" |
                 "iteration" | "steps" | "start" | "seconds" | "cpuSeconds" | "predicted">;
    binCount: number;
    binnedRows: Column;
    bins: Table<"phase" | "busy">; // binCount for each of binnedRows
}

interface HeatMap {
    phase: number;
    columns: number;
    firstIteration: number;
    iterationsPerColumn: number;
    balanceSaving: number | null;
    factors: Column; // `columns` for each row
}

interface Tasks {
    count: number;
    withinDouble: number;
    predictedSeconds: number;
    realSeconds: number;
    kept: Table<"rank" | "thread" | "phase" | "family" | "task" | "end" | "predicted" | "real">;
}

interface Counter {
    name: string;
    byPhase: { count: number | null; seconds: number }[];
    byRank: Column;
}

interface PhaseTotal {
    seconds: number;
    spans: number;
    bytes: number | null;
    ioSeconds: number | null;
    ipc: number | null;
}

interface Run {
    overview: Overview;
    places: string; // each rank's path, ended by a zero
    ranks: Table<"row" | "isOutlier" | "passedOver" | "lost" | "threads" | "cores" | "busy" |
                 "idle" | "runnable" | "compute" | "transfer" | "peakBytes" | "bytes" | "cycles" |
                 "instructions">;
    timeline: Timeline;
    heatMaps: HeatMap[];
    tasks: Tasks;
    counters: Counter[];
    byPhase: PhaseTotal[];
}

// TypeScript 4 does not know this part of the browser.
interface Window {
    DecompressionStream: new (format: "deflate") => TransformStream<Uint8Array, Uint8Array>;
}
