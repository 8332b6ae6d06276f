// The fields of report.json that the page reads. features/report/results.py says what they mean, and a test holds the
// two together. A field in brackets is only in a whole report, or only in one that page/masking.py has masked, or
// absent from those of earlier releases.

/** @typedef {"error" | "warning" | "info"} Severity */

/**
 * @typedef {object} Report
 * @property {Finding[]} findings
 * @property {Fix[]} fixes
 * @property {Dag[]} dags
 * @property {Job[]} jobs
 * @property {Edge[]} edges
 * @property {Table[]} tables
 * @property {Read[]} reads
 * @property {Flow[]} flows
 * @property {Plan[]} plans
 * @property {Relationship[]} relationships
 * @property {Record<string, Rule>} rules
 * @property {Coverage} coverage
 * @property {string[]} warnings
 * @property {string | null} created_at
 * @property {string | null} airflow_url
 * @property {number} airflow
 * @property {boolean} has_relationships
 * @property {number} [skipped_joins]
 * @property {Cause[]} [causes]
 * @property {Delay[]} [delays]
 * @property {Exposure[]} [exposures]
 * @property {boolean} [is_masked]
 */

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} rule
 * @property {Severity} severity
 * @property {"open" | "baselined" | "rejected"} state
 * @property {string | null} job
 * @property {string | null} relation
 * @property {string[]} via
 * @property {string[]} writers
 * @property {string[]} unawaited
 * @property {string | null} timing
 * @property {string} message
 * @property {SourceLocation | null} location
 * @property {string[]} chain
 * @property {string | null} team
 * @property {string | null} relation_team
 * @property {RunRecord | null} record
 * @property {Loader[]} loaded_by
 * @property {string | null} fix
 * @property {string | null} reason
 * @property {SourceLocation | null} [read_location]
 * @property {string[]} [includes]
 * @property {boolean} [is_fix_hidden]
 */

/**
 * @typedef {object} Cause
 * @property {string} id
 * @property {string} summary
 * @property {string[]} findings
 * @property {string | null} effect
 * @property {string} edit
 * @property {SourceLocation | null} location
 * @property {string | null} team
 * @property {number} [downstream_tables]
 * @property {string[]} exposures
 */

/**
 * @typedef {object} Delay
 * @property {number[]} late
 * @property {number[]} held
 * @property {number[]} stopped
 */

/**
 * @typedef {object} Exposure
 * @property {string} name
 * @property {string | null} owner
 * @property {string[]} reads
 */

/**
 * @typedef {object} SourceLocation
 * @property {string} path
 * @property {number} line
 */

/**
 * @typedef {object} RunRecord
 * @property {number} runs
 * @property {number} stale_count
 * @property {StaleRead[]} stale
 * @property {number} unjudged
 * @property {number | null} usual_margin_seconds
 * @property {number | null} smallest_margin_seconds
 * @property {string | null} first_day
 * @property {string | null} last_day
 */

/**
 * @typedef {object} StaleRead
 * @property {string} started
 * @property {string | null} run_id
 * @property {string} cause
 * @property {string | null} writer
 * @property {string | null} landed
 */

/**
 * @typedef {object} Loader
 * @property {string} name
 * @property {string} last_seen
 */

/**
 * @typedef {object} Rule
 * @property {string} meaning
 * @property {string} fix
 */

/**
 * @typedef {object} Fix
 * @property {string} id
 * @property {string} kind
 * @property {string} summary
 * @property {string | null} code
 * @property {Price | null} price
 * @property {string[]} cautions
 * @property {string[]} conflicts
 * @property {string[]} requires
 * @property {boolean} accepted
 */

/**
 * @typedef {object} Price
 * @property {number} steps_later
 * @property {number | null} seconds_later
 * @property {number | null} head_start_seconds
 */

/**
 * @typedef {object} Dag
 * @property {string} id
 * @property {string | null} clock
 * @property {string[]} started_by
 * @property {boolean} paused
 * @property {number[]} [starts]
 * @property {SourceLocation} location
 */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} dag
 * @property {string} operator
 * @property {string | null} team
 * @property {SourceLocation | null} location
 * @property {"known" | "none" | "partial" | "unknown"} lineage
 * @property {string[]} unknown
 * @property {string[]} reads
 * @property {string[]} writes
 * @property {string[]} checks
 * @property {number | null} seconds
 * @property {number | null} [delay]
 */

/**
 * @typedef {object} Edge
 * @property {string} before
 * @property {string} after
 * @property {"edge" | "sensor" | "broken-sensor" | "trigger" | "completion" | "asset"} kind
 */

/**
 * @typedef {object} Table
 * @property {string} name
 * @property {string} kind
 * @property {string | null} team
 * @property {string | null} model
 * @property {SourceLocation | null} location
 * @property {string[]} same_as
 * @property {number | null} [delay]
 */

/**
 * @typedef {object} Read
 * @property {string} job
 * @property {string} relation
 * @property {string[]} writers
 * @property {boolean} declared
 * @property {string | null} team
 * @property {string | null} relation_team
 */

/**
 * @typedef {object} Flow
 * @property {string} id
 * @property {"node" | "job" | "view"} kind
 * @property {string[]} reads
 * @property {string[]} writes
 * @property {string[]} jobs
 * @property {boolean} stores
 * @property {boolean} [is_partial]
 * @property {number[]} [refs]
 */

/**
 * @typedef {object} Plan
 * @property {"jobs" | "dbt"} graph
 * @property {string | null} dag
 * @property {"seconds" | "steps"} unit
 * @property {number} finish
 * @property {string[]} critical_path
 * @property {PlannedNode[]} nodes
 * @property {string[][]} cycles
 */

/**
 * @typedef {object} PlannedNode
 * @property {string} node
 * @property {number} level
 * @property {string[]} after
 * @property {number} duration
 * @property {boolean} measured
 * @property {number} earliest_start
 * @property {number} slack
 */

/**
 * @typedef {object} Relationship
 * @property {JoinKey} left
 * @property {JoinKey} right
 * @property {string} cardinality
 * @property {string} reason
 * @property {string} status
 * @property {JoinEvidence[]} evidence
 * @property {string[]} notes
 */

/**
 * @typedef {object} JoinKey
 * @property {string} relation
 * @property {string[]} columns
 */

/**
 * @typedef {object} JoinEvidence
 * @property {string} kind
 * @property {SourceLocation} location
 * @property {number | null} [cell]
 */

/**
 * @typedef {object} Coverage
 * @property {number} [models]
 * @property {number} [models_parsed]
 * @property {number} [models_built]
 * @property {number} [reads_checked]
 * @property {number} [reads_unchecked]
 * @property {string[]} [not_production]
 * @property {FailedFile[]} failed_files
 * @property {string | null} nothing_to_check
 * @property {boolean} [has_hidden_failures]
 */

/**
 * @typedef {object} FailedFile
 * @property {SourceLocation} location
 * @property {string} cause
 * @property {string} hint
 */

export {};
