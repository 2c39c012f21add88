-- A job store as release 0.1.0 left it. Never edit it: every later release must open it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE catch_ups (
	repository TEXT NOT NULL,
	started_at DOUBLE NOT NULL,
	reached_at DOUBLE NOT NULL,
	CONSTRAINT pk_catch_ups PRIMARY KEY (repository)
);
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	"key" TEXT NOT NULL,
	repository TEXT NOT NULL,
	number INTEGER,
	kind TEXT NOT NULL,
	at DOUBLE NOT NULL,
	dispatched BOOLEAN NOT NULL,
	event JSON NOT NULL,
	CONSTRAINT uq_deliveries_key UNIQUE ("key")
);
CREATE TABLE events (
	id INTEGER NOT NULL,
	job_id INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	stage TEXT NOT NULL,
	text TEXT NOT NULL,
	CONSTRAINT pk_events PRIMARY KEY (id),
	CONSTRAINT fk_events_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,2,1.79821762605865097042e+09,'queue','Queued for cpu.');
INSERT INTO "events" VALUES(2,2,1.79821762621296834944e+09,'queue','Running on cpu.');
INSERT INTO "events" VALUES(3,2,1.79821762626196384425e+09,'done','Ended: fixed.');
INSERT INTO "events" VALUES(4,1,1.79821762626196384425e+09,'queue','Ready to go on.');
INSERT INTO "events" VALUES(5,1,1.79821762632828783994e+09,'queue','Running on forge.');
INSERT INTO "events" VALUES(6,1,1.79821762635985016821e+09,'done','Ended: fixed.');
INSERT INTO "events" VALUES(7,3,1.79821762635985016821e+09,'queue','Queued for forge.');
INSERT INTO "events" VALUES(8,3,1.798217626390519619e+09,'queue','Running on forge.');
INSERT INTO "events" VALUES(9,3,1.79821762642811083798e+09,'done','Ended: done.');
INSERT INTO "events" VALUES(10,4,1.79821762647810626028e+09,'queue','Queued for cpu.');
CREATE TABLE groups (
	id INTEGER NOT NULL,
	repository TEXT NOT NULL,
	base TEXT NOT NULL,
	signature TEXT,
	title TEXT NOT NULL,
	state TEXT NOT NULL,
	job_id INTEGER NOT NULL,
	branch TEXT,
	"commit" TEXT,
	fingerprint TEXT,
	fixers TEXT,
	pull INTEGER,
	pull_url TEXT,
	checked_commit TEXT,
	checked_at DOUBLE,
	created_at DOUBLE NOT NULL,
	ended_at DOUBLE,
	report JSON,
	CONSTRAINT pk_groups PRIMARY KEY (id)
);
INSERT INTO "groups" VALUES(1,'acme/shop','main','AssertionError in total','Accept `eur` in `total`','open',1,NULL,NULL,NULL,'assertion',13,'https://forge.example/acme/shop/pull/13',NULL,NULL,1.79821762647810626028e+09,NULL,'{"outcome": "fixed", "summary": "A patch passed every check.", "base": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "tests": ["tests/test_cart.py::test_total[eur]"], "failure": {"test": "tests/test_cart.py::test_total[eur]", "phase": "call", "chain": [{"type": "AssertionError", "message": "unknown currency ''eur''", "frames": [{"path": "shop/cart.py", "line": 4, "function": "total"}]}], "signature": "AssertionError in total"}, "patch": {"base": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "tree": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "changes": [{"path": "shop/cart.py", "content": ""}], "diff": "diff --git a/shop/cart.py b/shop/cart.py\nindex 1111111..2222222 100644\n--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -4 +4 @@\n-    assert currency in (\"usd\",)\n+    assert currency in (\"usd\", \"eur\")\n", "edits": [], "steps": [{"fixer": "assertion", "title": "Accept `eur` in `total`", "root_cause": "`total` rejects `eur`, which `RATES` lists.", "fix": "Add `eur` to the accepted currencies.", "edits": []}]}, "checks": [{"name": "reproduced", "passed": true, "summary": "Failed 3 of 3.", "runs": [{"patched": false, "seed": 0, "cold": true, "passed": 0, "failed": 1, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": false, "seed": 1, "cold": false, "passed": 0, "failed": 1, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": false, "seed": 2, "cold": false, "passed": 0, "failed": 1, "skipped": 0, "seconds": 1.0, "command": "pytest"}]}, {"name": "cured", "passed": true, "summary": "Passed 5 of 5.", "runs": [{"patched": true, "seed": 0, "cold": true, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 1, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 2, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 3, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 4, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}]}], "command": "python -m pytest ''tests/test_cart.py::test_total[eur]''", "environment": {"sandbox": "none", "device": "CPU", "versions": {"Python": "3.12.1"}}}');
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	kind TEXT NOT NULL,
	state TEXT NOT NULL,
	queue TEXT NOT NULL,
	gpus INTEGER NOT NULL,
	without_runner TEXT,
	priority INTEGER NOT NULL,
	asked BOOLEAN NOT NULL,
	"key" TEXT,
	subject TEXT,
	title TEXT NOT NULL,
	link TEXT,
	parent_id INTEGER,
	after_id INTEGER,
	outcome TEXT,
	fixer TEXT,
	product TEXT,
	error TEXT,
	news TEXT,
	worker TEXT,
	fence INTEGER NOT NULL,
	retries INTEGER NOT NULL,
	kills INTEGER NOT NULL,
	gpu_seconds DOUBLE NOT NULL,
	wait_seconds DOUBLE,
	run_seconds DOUBLE,
	created_at DOUBLE NOT NULL,
	started_at DOUBLE,
	ended_at DOUBLE,
	due_at DOUBLE,
	deadline DOUBLE,
	renewed_at DOUBLE,
	lease_until DOUBLE,
	"then" JSON,
	on_news JSON,
	context JSON NOT NULL,
	request JSON NOT NULL,
	result JSON,
	CONSTRAINT uq_jobs_key UNIQUE ("key")
);
INSERT INTO "jobs" VALUES(1,'ticket','done','forge',0,NULL,0,1,NULL,'acme/shop#12','Carts reject euros',NULL,NULL,NULL,'fixed','assertion','https://forge.example/acme/shop/pull/13',NULL,'Running on forge.','test',4,0,0,0.0,NULL,NULL,1.79821762605865097042e+09,1.79821762605865097042e+09,1.79821762635985016821e+09,NULL,1.79826082632828783986e+09,NULL,NULL,'{"kind": "ticket_news", "request": {}, "context": {}, "title": "", "link": null, "subject": null, "asked": false, "queue": "forge", "gpus": 0, "without_runner": null, "priority": 0, "key": null, "wait_seconds": null, "run_seconds": null, "then": null, "on_news": null, "delay": 0.0, "children": []}',NULL,'{}','{"repository": "acme/shop", "ticket": {"id": "12", "title": "Carts reject euros", "tests": ["tests/test_cart.py::test_total[eur]"]}, "issue": 12}','{"summary": "A patch passed every check.", "pull_request": "https://forge.example/acme/shop/pull/13"}');
INSERT INTO "jobs" VALUES(2,'repair','done','cpu',0,NULL,0,0,NULL,NULL,'Repair',NULL,1,NULL,'fixed','assertion',NULL,NULL,'Running on cpu.','test',3,0,0,0.0,NULL,NULL,1.79821762605865097042e+09,1.79821762621296834944e+09,1.79821762626196384425e+09,NULL,1.79826082621296834949e+09,NULL,NULL,NULL,NULL,'{}','{"project": {"repo": "https://forge.example/acme/shop.git"}, "tests": ["tests/test_cart.py::test_total[eur]"]}','{"outcome": "fixed", "summary": "A patch passed every check.", "base": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "tests": ["tests/test_cart.py::test_total[eur]"], "failure": {"test": "tests/test_cart.py::test_total[eur]", "phase": "call", "chain": [{"type": "AssertionError", "message": "unknown currency ''eur''", "frames": [{"path": "shop/cart.py", "line": 4, "function": "total"}]}], "signature": "AssertionError in total"}, "patch": {"base": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "tree": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "changes": [{"path": "shop/cart.py", "content": ""}], "diff": "diff --git a/shop/cart.py b/shop/cart.py\nindex 1111111..2222222 100644\n--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -4 +4 @@\n-    assert currency in (\"usd\",)\n+    assert currency in (\"usd\", \"eur\")\n", "edits": [], "steps": [{"fixer": "assertion", "title": "Accept `eur` in `total`", "root_cause": "`total` rejects `eur`, which `RATES` lists.", "fix": "Add `eur` to the accepted currencies.", "edits": []}]}, "checks": [{"name": "reproduced", "passed": true, "summary": "Failed 3 of 3.", "runs": [{"patched": false, "seed": 0, "cold": true, "passed": 0, "failed": 1, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": false, "seed": 1, "cold": false, "passed": 0, "failed": 1, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": false, "seed": 2, "cold": false, "passed": 0, "failed": 1, "skipped": 0, "seconds": 1.0, "command": "pytest"}]}, {"name": "cured", "passed": true, "summary": "Passed 5 of 5.", "runs": [{"patched": true, "seed": 0, "cold": true, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 1, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 2, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 3, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}, {"patched": true, "seed": 4, "cold": false, "passed": 1, "failed": 0, "skipped": 0, "seconds": 1.0, "command": "pytest"}]}], "command": "python -m pytest ''tests/test_cart.py::test_total[eur]''", "environment": {"sandbox": "none", "device": "CPU", "versions": {"Python": "3.12.1"}}}');
INSERT INTO "jobs" VALUES(3,'ticket_news','done','forge',0,NULL,0,0,NULL,NULL,'',NULL,NULL,1,NULL,NULL,NULL,NULL,'Running on forge.','test',3,0,0,0.0,NULL,NULL,1.79821762635985016821e+09,1.798217626390519619e+09,1.79821762642811083798e+09,NULL,1.79826082639051961897e+09,NULL,NULL,NULL,NULL,'{}','{}',NULL);
INSERT INTO "jobs" VALUES(4,'repair','queued','cpu',0,NULL,0,1,NULL,NULL,'Still waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0,0,0.0,NULL,NULL,1.79821762647810626028e+09,NULL,NULL,0.0,1.7983040264781062603e+09,NULL,NULL,'{"kind": "ticket_news", "request": {}, "context": {}, "title": "", "link": null, "subject": null, "asked": false, "queue": "forge", "gpus": 0, "without_runner": null, "priority": 0, "key": null, "wait_seconds": null, "run_seconds": null, "then": null, "on_news": null, "delay": 0.0, "children": []}',NULL,'{}','{"project": {"repo": "https://forge.example/acme/shop.git"}, "tests": ["tests/test_cart.py::test_total[eur]"]}',NULL);
CREATE TABLE journal (
	job_id INTEGER NOT NULL,
	"key" TEXT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_journal PRIMARY KEY (job_id, "key"),
	CONSTRAINT fk_journal_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
CREATE TABLE tickets (
	job_id INTEGER NOT NULL,
	group_id INTEGER,
	joined BOOLEAN NOT NULL,
	progress TEXT,
	CONSTRAINT pk_tickets PRIMARY KEY (job_id)
);
INSERT INTO "tickets" VALUES(1,1,1,NULL);
CREATE TABLE waiver_counts (
	id INTEGER NOT NULL,
	repository TEXT NOT NULL,
	at DOUBLE NOT NULL,
	total INTEGER NOT NULL,
	CONSTRAINT pk_waiver_counts PRIMARY KEY (id)
);
INSERT INTO "waiver_counts" VALUES(1,'acme/shop',1.79821762647810626028e+09,1);
CREATE TABLE waivers (
	id INTEGER NOT NULL,
	repository TEXT NOT NULL,
	"key" TEXT NOT NULL,
	test TEXT NOT NULL,
	platform TEXT,
	bug TEXT,
	bug_closed BOOLEAN NOT NULL,
	written_at DOUBLE,
	tried_at DOUBLE,
	ruling JSON,
	CONSTRAINT pk_waivers PRIMARY KEY (id)
);
INSERT INTO "waivers" VALUES(1,'acme/shop','k','tests/test_tax.py::test_vat',NULL,'9',0,1.79821762647810626028e+09,NULL,NULL);
CREATE TABLE workers (
	name TEXT NOT NULL,
	queues JSON NOT NULL,
	slots INTEGER NOT NULL,
	alive_until DOUBLE NOT NULL,
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_deliveries_at ON deliveries (at);
CREATE INDEX ix_deliveries_dispatched ON deliveries (dispatched);
CREATE INDEX ix_deliveries_repository_number ON deliveries (repository, number);
CREATE INDEX ix_groups_fingerprint ON groups (fingerprint);
CREATE INDEX ix_groups_job_id ON groups (job_id);
CREATE INDEX ix_groups_repository_state ON groups (repository, state);
CREATE INDEX ix_jobs_after_id ON jobs (after_id);
CREATE INDEX ix_jobs_asked_id ON jobs (asked, id);
CREATE INDEX ix_jobs_asked_outcome_id ON jobs (asked, outcome, id);
CREATE INDEX ix_jobs_asked_state_id ON jobs (asked, state, id);
CREATE INDEX ix_jobs_ended_at ON jobs (ended_at);
CREATE INDEX ix_jobs_parent_id ON jobs (parent_id);
CREATE INDEX ix_jobs_state_id ON jobs (state, id);
CREATE INDEX ix_jobs_state_queue_priority ON jobs (state, queue, priority);
CREATE INDEX ix_jobs_subject ON jobs (subject);
CREATE INDEX ix_tickets_group_id ON tickets (group_id);
CREATE INDEX ix_waiver_counts_repository ON waiver_counts (repository);
CREATE INDEX ix_waivers_key ON waivers ("key");
CREATE INDEX ix_waivers_repository ON waivers (repository);
CREATE INDEX ix_events_at ON events (at);
CREATE INDEX ix_events_job_id ON events (job_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',4);
COMMIT;
