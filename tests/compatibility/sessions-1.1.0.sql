BEGIN TRANSACTION;
CREATE TABLE sessions (visitor TEXT, started TEXT, ended TEXT, clicks BIGINT, PRIMARY KEY (visitor, started));
INSERT INTO "sessions" VALUES('ann','2026-01-01T10:00:00Z','2026-01-01T10:00:00Z',1);
INSERT INTO "sessions" VALUES('bob','2026-01-01T10:00:00.500Z','2026-01-01T10:00:00.500Z',1);
CREATE TABLE weir_offsets (application TEXT, sink TEXT, lineage BIGINT, topic TEXT, task_partition BIGINT, next_offset BIGINT NOT NULL, PRIMARY KEY (application, sink, lineage, topic, task_partition));
INSERT INTO "weir_offsets" VALUES('sessions-to-sql','to-sql',965853314919607012,'',0,1);
COMMIT;
