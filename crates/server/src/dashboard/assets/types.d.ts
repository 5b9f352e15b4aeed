// The admin API's answers, as far as the dashboard reads them. Only the type checker loads this.

type Child = Node | string | false | null | undefined | Child[];
type Tone = "good" | "info" | "warn" | "bad" | "plain";
type Query = Record<string, string | number | boolean | null | undefined>;
type Verdict = "forwarded" | "replayed" | "held" | "refused";
type ReviewKind =
  "held" | "replayed" | "suspected" | "unseen" | "unknown" | "reopened" | "approval" | "breaker";

/** What a page is opened with. */
interface Visit {
  /** The part of the address after the page's name. */
  id: string;
  params: URLSearchParams;
  canAct: boolean;
  /** Aborted when the visitor leaves. */
  signal: AbortSignal;
}

interface List<T> {
  data: T[];
  has_more: boolean;
  next_cursor?: number;
}

interface Money {
  /** Text if it is too large for a number. */
  minor: number | string;
  currency: string;
  decimals: number;
}

interface Session {
  name: string;
  role: "admin" | "read_only";
  csrf_token?: string;
}

interface Overview {
  everything_is_stopped: boolean;
  stopped_accounts: string[];
  stopped_keys: string[];
  open_reviews: Partial<Record<ReviewKind, number>>;
}

interface Account {
  id: string;
  identity: string | null;
  base_url: string;
  settings: Record<string, string>;
  caps: Cap[];
  name: string;
  vendor: string;
  stopped: boolean;
}

interface Cap {
  amount?: string;
  currency?: string;
  count?: number;
  per: string;
  time_zone?: string;
  direction?: string;
  per_counterparty?: boolean;
  counts?: "strict" | "paid";
}

interface Traffic {
  suggestion: { allow: string[]; caps: Cap[] };
  calls: number;
  days: number;
  refused: { operation: string; calls: number; reason: string }[];
  over_cap: { cap: Cap; month: string; total: string }[];
}

interface Key {
  id: string;
  name: string;
  account: string;
  parent: string | null;
  status: "active" | "stopped" | "expired" | "revoked";
  allow: string[];
  caps: Cap[];
  duplicates: {
    mode: string;
    identity: string[];
    per: string | null;
    trust_client_keys: boolean;
    windows: Record<string, string>;
    flows: FlowEntry[];
  };
  scope: Record<string, string[] | undefined>;
  approval_above: { amount: string; currency: string }[];
  rate_limit: { count: number; per: string } | null;
  breaker: { refusals: number | null; duplicates: number | null; per: string } | null;
  parent_id: string | null;
  created_at: string;
  expires_at: string | null;
  revoked_at: string | null;
  stopped_by: StopTarget[];
  old_secrets_until: string[];
  secret?: string;
}

interface Spend {
  account: string;
  key: string | null;
  key_name: string | null;
  cap: Cap | null;
  currency: string | null;
  spent: string;
  forecast: string | null;
  resets_at: string | null;
}

interface Call {
  id: string;
  at: string;
  key_name: string | null;
  method: string;
  path: string;
  operation: string | null;
  idempotency_key: string | null;
  upstream_key: string | null;
  run_id: string | null;
  amount: Money | null;
  counterparty: string | null;
  verdict: Verdict;
  would_be: Verdict | null;
  paid_later: boolean;
  reason: string;
  payment: string | null;
  likeness: { payment: string; differences: string[]; fix: string; evidence: string | null } | null;
  status: number | null;
  code: string | null;
  object: string | null;
  vendor_request_id: string | null;
}

interface Payment {
  id: string;
  account: string;
  key_name: string;
  operation: string;
  amount: Money | null;
  counterparty: string | null;
  object: string | null;
  outcome: "in_flight" | "unknown" | "succeeded" | "failed";
  standing: string | null;
  written_off: boolean;
  sent_at: string;
  seen_at: string | null;
  fields: Record<string, string>;
  flow: string | null;
}

interface Guidance {
  separate_after: string | null;
  reference_recurs_after: string | null;
  same_within: string | null;
  even_if_changed: boolean;
  apart_from_other_flows: boolean;
  asks_nothing: boolean;
}

interface Flow {
  id: string;
  account: string;
  name: string;
  example: {
    payment: string;
    key_name: string;
    operation: string;
    amount: Money | null;
    idempotency_key: string | null;
    fields: Record<string, string>;
  } | null;
  first_seen: string;
  last_seen: string;
  payments: number;
  duplicates: number;
  certainty: "answered" | "sure" | "unsure" | "learning";
  gist: string;
  facts: { label: string; text: string }[];
  question: { text: string; choices: { label: string; effect: string; answer: Guidance }[] } | null;
  answer: Guidance | null;
  policy_entry: { answer: Guidance };
  policy_toml: string;
}

interface Remembered {
  settled: number;
  summary: string[];
}

interface Review {
  cursor: number;
  kind: ReviewKind;
  payment: string | null;
  key: string;
  object: string | null;
  amount: Money | null;
  reason: string;
  at: string;
  count: number;
  can_be_released: boolean;
  pairing: object | null;
  resolution: string | null;
  can_be_undone: boolean;
  can_be_refunded: boolean;
  key_name: string | null;
  flow: string | null;
  flow_name: string | null;
  is_message: boolean;
  request: Side | null;
  earlier: Side | null;
  differences: string[];
  evidence: string | null;
}

interface Side {
  payment: string | null;
  at: string;
  operation: string | null;
  counterparty: string | null;
  amount: Money | null;
  object: string | null;
  key_name: string | null;
  run_id: string | null;
  fields: Record<string, string>;
}

interface Batch {
  id: string;
  kind: ReviewKind;
  key: string;
  key_name: string | null;
  flow_name: string | null;
  run_id: string | null;
  is_message: boolean;
  count: number;
  totals: Money[];
  first_at: string;
  last_at: string;
}

/** Told of the items that an action succeeded on, as it has left them. */
type OnDone = (done: Review[]) => void;

interface ItemResult {
  item: number;
  resolution: string | null;
  error: { message: string } | null;
}

interface ReportRow {
  group: string | null;
  key_name: string | null;
  account: string;
  measure: "in" | "out" | "replayed" | "held" | "would_be_replayed" | "would_be_held";
  count: number;
  amount: Money | null;
}

interface Tallies extends List<ReportRow> {
  is_current: boolean;
}

interface Token {
  name: string;
  role: Session["role"];
  created_at: string;
  revoked_at: string | null;
  secret?: string;
}

interface AdminAction {
  at: string;
  who: string;
  method: string;
  path: string;
  status: number | null;
  details: object | null;
  subject: string | null;
  changes: Difference[];
  items: { asked: number; succeeded: number; failed: number } | null;
  refusal: string | null;
}

type Routes = Record<string, Record<string, { summary: string } | undefined>>;

interface Difference {
  field: string;
  from: unknown;
  to: unknown;
}

interface Problem {
  message: string;
  field?: string;
  changes?: Difference[];
}

interface StopTarget {
  key?: string | null;
  account?: string | null;
  all?: boolean;
}

interface FlowEntry {
  kind: string;
  words: string[];
  parameters: string[];
  answer: Guidance;
}

interface Webhook {
  name: string;
  host: string;
  format: string;
  waiting: number;
  last_error: string | null;
}

interface Question {
  title: string;
  content: Child;
  verb: string;
  style?: string;
  isWide?: boolean;
  /** Opens the form anew, after an edit that came too late. */
  startAgain?: () => Promise<void>;
}

interface PaymentRow {
  id: string;
  at: string;
  origin: string;
  key_name: string | null;
  flow_name: string | null;
  operation: string;
  payer: string | null;
  object: string | null;
  state: string;
  direction: string;
  amount: Money | null;
}

interface Sum {
  count: number;
  amount: Money;
}

interface Mismatch {
  cause: string;
  is_explained: boolean;
  object: string | null;
  payment: string | null;
  listed: Money | null;
  listed_at: string | null;
  vendor: Money | null;
  vendor_at: string | null;
}

interface Reconciled {
  lines: { direction: string; vendor: Sum; listed: Sum; matched: Sum; outside: Sum }[];
  differences: Mismatch[];
  unexplained: number;
  other: (Sum & { category: string; direction: string })[];
  has_whole_balance: boolean;
}
