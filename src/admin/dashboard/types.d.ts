// What the dashboard reads of the answers that docs/openapi.yaml describes.
declare namespace Api {
  type Outcome = "passed" | "limited" | "denied" | "redirected" | "challenged" | "shed" | "invalid";
  type Outcomes = Record<Outcome, number>;

  interface Status {
    version: string;
    now: number;
    uptime_ms: number;
    why_unready: string | null;
    config: string | null;
    rules: number;
    blocks: number;
    outcomes: Outcomes;
    keys: { used: number; max: number; waiting: number };
    store: { available: boolean; instances: number; on_failure: string } | null;
    last_reload: Reload | null;
  }
  interface Reload {
    ok: boolean;
    time: number;
    added: string[];
    removed: string[];
    changed: { name: string }[];
    needs_restart: string[];
    diagnostics: Diagnostic[];
  }
  interface Diagnostic {
    severity: "warning" | "error";
    text: string;
  }
  interface Timeline {
    start: number;
    step_ms: number;
    steps: Outcomes[];
  }
  interface Rule {
    name: string;
    priority: number;
    action: string;
    enabled: boolean;
    dry_run: boolean;
    when: string;
    does: string;
    matched: number;
    stopped: number;
    would_stop: number;
  }
  interface Upstream {
    name: string | null;
    adaptive: boolean;
    limit: number | null;
    in_flight: number;
    waiting: number;
    queue_limit: number;
    endpoints: { address: string; in_service: boolean }[];
  }
  interface Clients {
    since: number;
    requests: number;
    clients: Client[];
  }
  interface Client {
    ip: string | null;
    user: string | null;
    requests: number;
    stopped: number;
    rule: string | null;
    blocked: boolean;
  }
  interface Refusal {
    time: number;
    ip: string;
    user: string | null;
    method: string;
    host: string;
    path: string;
    user_agent: string | null;
    outcome: Outcome;
    rule: string | null;
    status: number;
    error: string | null;
  }
  interface Quota {
    rule: string;
    key: string[];
    does: string;
    dry_run: boolean;
    shared: boolean;
    limit: number;
    remaining: number;
    reset_ms: number;
    retry_after_ms: number;
    ban_ms: number;
    waiting: number;
  }
  interface Block {
    kind: "ip" | "user";
    name: string;
    until: number;
  }
  interface Fact {
    value: string | null;
    why: string;
  }
  interface Explanation {
    client: Fact;
    user: Fact;
    path: Fact;
    rules: { name: string; priority: number; standing: string; why: string }[];
    verdict: {
      outcome: Outcome;
      rule?: string | null;
      status?: number;
      retry_after?: number;
      remaining?: number | null;
      delay_ms?: number;
      upstream?: string | null;
      location?: string | null;
      reason?: string;
    };
  }
  interface Preview {
    names: string[];
    diagnostics: Diagnostic[];
    report: Report | null;
  }
  interface Report {
    requests: number;
    clients: number;
    first: number | null;
    last: number | null;
    timeline_start: number | null;
    timeline_step: number;
    runs: { rules: JudgedRule[]; timeline: Outcomes[] }[];
    comparison: {
      changed: number;
      newly_stopped: number;
      newly_passed: number;
      clients_changed: number;
      changes: Change[];
      clients: { name: string; is_user: boolean; requests: number; stopped: number[] }[];
    };
  }
  interface Change {
    from: Outcome;
    from_rule: string | null;
    to: Outcome;
    to_rule: string | null;
    requests: number;
  }
  interface JudgedRule {
    name: string;
    dry_run: boolean;
    lacks: string | null;
    caveat: string | null;
    outcomes: Outcomes;
    peaks: { unit: string; keys: number; p50: number; p99: number; max: number } | null;
  }

  interface Gets {
    status: Status;
    timeline: Timeline;
    rules: { rules: Rule[] };
    upstreams: { upstreams: Upstream[] };
    clients: Clients;
    refusals: { refusals: Refusal[] };
    quotas: { ip: string | null; quotas: Quota[]; blocks: Block[] };
    blocks: { blocks: Block[] };
  }
  interface Posts {
    "keys/reset": Quota;
    blocks: Block;
    explain: Explanation;
    preview: Preview;
    reload: Reload;
  }
}

// The description of an element, from which dom.js makes or updates the real one.
interface Tag {
  name: string;
  props: Record<string, unknown>;
  children: (Tag | string)[];
}
type Content = Tag | string | null | undefined | false | Content[];

type Query = Record<string, string | number | null | undefined>;
type Page = (query: Record<string, string>, status: Api.Status) => Promise<Content>;

interface Column<Row> {
  title: string;
  cell: (row: Row) => Content;
  kind?: "number" | "actions" | "wide" | "tight";
}

// What the dashboard uses of Chart.js.
declare class Chart {
  static instances: Record<string, Chart>;
  static getChart(canvas: HTMLCanvasElement): Chart | undefined;
  constructor(canvas: HTMLCanvasElement, config: object);
  canvas: HTMLCanvasElement;
  data: { labels: unknown[]; datasets: object[] };
  options: object;
  update(): void;
  destroy(): void;
}
