// What model_page.c writes into the page.

interface ModelMember {
    member: string;
    score: number | null;
    weight: number;
    level: number;
    quantile?: number;
}

interface Feature {
    name: string;
    kind: string;
    importance: number;
}

interface Model {
    task: string;
    target: string;
    classes: string[];
    rows: number;
    metric: string;
    score: number | null;
    members: ModelMember[];
    features: Feature[];
}

interface QuantileScore {
    quantile: number;
    pinball: number | null;
    covered: number;
}

interface Effect {
    name: string;
    kind: string;
    cells: (number | string)[];
    means: number[][]; // for each cell, the mean of each prediction
}

// Of the rows whose probability of a class is at least the threshold.
type Threshold = [threshold: number, hits: number, misses: number, probabilities: number];

interface Evidence {
    table: string;
    model: Model;
    scores: { rows: number; confusion?: number[][]; quantiles?: QuantileScore[] };
    curves: Threshold[][];
    outcomes: number[]; // a truth and a prediction for each of some rows
    effects: Effect[];
}
