// The documents that the crate's Rust makes, for the type checker. Times are milliseconds since 1970.

export type Hash = string;
export type Verdict = "accept" | "reject" | "unknown";
export type Tone = "good" | "bad" | "unsure" | "busy" | "plain";
export type Range = [number, number];
export type Usage = { input_tokens: number; output_tokens: number; cost_usd?: number };

/** A run whose first event cannot be read has only `id` and `damage`. */
export type Row = {
  id: string;
  damage?: string;
  kind?: string;
  title?: string;
  agent?: string | null;
  status?: string;
  outcome?: string | null;
  basis?: string | null;
  verdicts?: Verdict[];
  gist?: string | null;
  created?: number;
  updated?: number;
  usage?: Usage | null;
  needs_review?: boolean;
  application?: "applied" | "pending" | "undone";
  crash?: number;
  candidate?: { number: number; runs: string[]; choice: { number: number; why: string } | null };
};
export type Changes = { version: number; rows: Row[]; gone: string[]; unread: number; found: Record<string, string> };

export type Rect = { x: number; y: number; width: number; height: number };
export type Finding = {
  kind: string;
  message: string;
  boxes?: Record<string, Rect>;
  selector?: string;
  verifier?: string;
};
export type VerifierResult = { name: string; verdict: Verdict; basis: string; waits_for?: string };
export type Review = { message: string; verifier?: string; kind?: string; path?: string; old?: string; new?: string };
/** Pictures by name, and the findings that have boxes in them. */
export type Pictured = { pictures: Record<string, Hash>; decision: { findings: Finding[] } };
export type Reason = { reason: string; claims?: number | string[] };
export type Attempt = {
  number: number;
  snapshot: Hash;
  new_claims: string[];
  pictures: Record<string, Hash>;
  notes?: string[];
  doubts?: string[];
  verifiers?: VerifierResult[];
  review?: Review[];
  proof?: Record<string, string[]>;
  feedback: string | null;
  decision: { verdict: Verdict; basis: string; reasons: Reason[]; findings: Finding[] };
};
export type Ending = { kind: string; reason?: string };
export type Round = {
  number: number;
  from: number;
  to: number;
  message: Hash | null;
  ending: Ending | null;
  snapshot: Hash | null;
  tool_calls: number;
  usage: Usage | null;
  gate_usage: Usage | null;
  crash: { code: number; stderr: Hash } | null;
  errors: string[];
  outages: string[];
  attempt: Attempt | null;
};

export type Span = { start: number; end: number; label: string };
export type Moment = {
  number: number;
  stage: string | null;
  overruled: string | null;
  remarks: [string, string][];
  pictures: [string, Hash][];
};
export type Track = { name: string; frames: Moment[] };
export type Exhibit =
  | { kind: "diff"; patch: string; unrun?: Record<string, number[]> }
  | { kind: "text"; text: string; spans?: Span[] }
  | { kind: "table"; columns: string[]; rows: string[][] }
  | { kind: "comparison"; expected: string; actual: string }
  | { kind: "flow"; steps: FlowStep[] }
  | { kind: "timeline"; stages: string[]; tracks: Track[] }
  | { kind: "damaged"; why: string }
  | { kind: "unknown" };

export type FlowStep = {
  title: string;
  result: "passed" | "failed" | "unknown" | "not_reached";
  message?: string;
  before: string | null;
  after: string | null;
};

export type Head = {
  stamp: string;
  row: Row;
  spec: {
    task: { output: string | null; inputs: Record<string, Hash>; definition?: unknown };
    gate: boolean;
    policy: boolean;
    epochs: number;
    settings: unknown;
    fork?: { run: string; attempt: number };
    continues?: string;
  } | null;
  rounds: Round[];
  reason: string | null;
  output: string | null;
  started: { agent: unknown; isolation: string; versions: Record<string, string> } | null;
  briefed: { profiles: unknown } | null;
  calls: number;
  changes_project: boolean;
  /** The words of the command that applies the change. */
  apply: string[] | null;
  has_patch: boolean;
  /** The attempt that an exhausted run delivered, if not the last. */
  delivered: number | null;
  given: Record<string, Hash>;
  account: string[];
  exhibits: [string, Exhibit][];
  damage: string | null;
};

export type Evidence = {
  verifier: { id: string; basis: string };
  observation: { result: string; finding?: Finding; reason?: string };
  refusal: string | null;
  fresh: boolean;
};
export type Claim = { id: string; statement: string; standing: string; new: boolean; evidence: Evidence[] };
export type Examined = { claims: Claim[]; exhibits: [string, Exhibit][]; damage: string | null };
/** With a path alone, it was removed. */
export type FileItem = { path: string; hash?: Hash; executable?: boolean; link?: string; skipped?: string };
export type Files = { files: FileItem[]; more: number; changes?: boolean; damage?: string };
export type Compared = { files: [string, string][]; pictures: [string, Hash, Hash][]; more: number; damage?: string };
export type Patch = { base64: string } | { withheld: string };
export type Content =
  | { kind: "text"; text: string; cut: number }
  | { kind: "picture"; url?: string }
  | { kind: "binary"; bytes: number }
  | { kind: "absent"; why: string; missing?: boolean };

export type Call = {
  id: string;
  caller: string;
  profile: string;
  model: string;
  agents_model: boolean;
  capability: string;
  recipe: string | null;
  inputs: { label: string; digest: Hash; size?: Range; sent_size?: Range }[];
  request: Hash;
  replies: Hash;
  result: { status: string; answer?: Hash; image?: Hash; reason?: string; error?: string };
  reused: string | null;
  usage: Usage;
};
export type ToolCall = { kind: "tool_call"; id: string; name: string; input: unknown };
export type ToolResult = { kind: "tool_result"; id: string; text: string; is_error: boolean };
export type Activity =
  | ToolCall
  | ToolResult
  | { kind: "text"; text: string }
  | ({ kind: "usage" } & Usage)
  | { kind: "error" | "notice"; message: string }
  | { kind: "conversation"; id: string; model: string | null }
  | { kind: "answer"; value: unknown }
  | { kind: "exited"; code: number | null; timed_out: boolean; stdout: Hash; stderr: Hash }
  | { kind: "other" | "unknown"; raw?: unknown };
export type Happening = { seq: number; at: number; blobs: Hash[] } & (
  | { type: "started" | "unknown" }
  | { type: "epoch_started"; epoch: number; instructions: Hash; message: Hash }
  | { type: "agent"; activity: Activity }
  | { type: "shown"; call: string | null; pictures: Hash[] }
  | { type: "reasoning" | "note" | "damage"; text: string }
  | { type: "epoch_ended"; ending: Ending }
  | ({ type: "model_call" } & Call)
  | { type: "pictured"; path: string; picture: Hash }
  | { type: "verifier_unavailable"; error: string }
  | { type: "attempt"; number: number; verdict: Verdict; findings: number }
  | { type: "merged"; verdict: Verdict; findings: Finding[] }
  | { type: "step"; name: string; data: unknown; lines: string[]; usage: Usage | null }
  | { type: "ended"; outcome: string; reason: string | null }
);

export type Summary = {
  n: number;
  scored: number;
  unavailable: number;
  partial: number;
  mean: number | null;
  bounds: Range | null;
  interval: Range | null;
};
export type Test = {
  difference: number | null;
  interval: Range | null;
  p: number | null;
  p_holm: number | null;
  reason?: string;
};
export type Condition = Summary & {
  condition: string;
  valid?: boolean;
  usage?: Usage;
  behaviour?: Record<string, number | Record<string, number>> | null;
  dimensions: (Summary & { name: string; gated: boolean })[];
};
export type Contrast = { condition: string; difference: number | null; bounds: Range | null; paired: Test };
export type Report = {
  cases: number;
  trials: number;
  best: number | null;
  baseline: string;
  abbreviations?: Record<string, unknown>;
  warnings: { condition: string | null; message: string }[];
  conditions: Condition[];
  comparisons: Contrast[];
  effects: (Test & { effect: string })[];
  pinned?: { comparisons: Contrast[] };
  usage?: Usage;
  stopped?: string;
  regressions?: string[];
};
export type Score = {
  bounds: Range;
  passed?: boolean;
  unavailable?: string;
  warnings?: string[];
  dimensions?: { name: string; value: number | null }[];
};
export type Cell = {
  condition: string;
  case: string;
  trial: number;
  run: string | null;
  score: Score | null;
  /** Its page of exchanges, and its place there. */
  exchange: Range | null;
};
export type Exchange = { system?: string; prompt: string; reply: string; target: string; explanation?: string };
export type Study = {
  id: string;
  stamp: string;
  report: Report | null;
  current: boolean;
  damage: string[];
  cells: Cell[];
};
export type StudyRow = {
  id: string;
  updated: number | null;
  damage: string | null;
  report: { cases: number; trials: number; conditions: number; warnings: number; usage: Usage | null } | null;
};

/** One view. `refresh` brings it up to date, and says whether there is more to read at once. */
export type View = { title: string; node: Node; refresh?: () => Promise<boolean | undefined> };
