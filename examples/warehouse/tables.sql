-- Three simulated tables of a lender, for docs/howto-warehouse.md. No row is about a real person.
-- The model `auto_v7` treats the sexes alike. From August 2026, `card_v2` gives women lower scores.

CREATE SCHEMA lending;
CREATE SCHEMA restricted;

-- A number between 0 and 1 that depends on a text alone, so that the tables are the same on every server.
CREATE FUNCTION pg_temp.draw(text) RETURNS float8 LANGUAGE sql
    AS $$ SELECT ('x' || left(md5($1), 7))::bit(28)::int / 268435456.0::float8 $$;

CREATE TABLE restricted.demographics AS
SELECT applicant, CASE WHEN pg_temp.draw('sex' || applicant) < 0.5 THEN 'female' ELSE 'male' END AS sex
FROM generate_series(1, 60000) AS applicant;

CREATE TEMPORARY TABLE applications AS
SELECT
    applicant,
    sex,
    100000 + applicant AS loan,
    CASE WHEN applicant % 2 = 0 THEN 'auto_v7' ELSE 'card_v2' END AS model,
    DATE '2026-07-01' + floor(184 * pg_temp.draw('day' || applicant))::int AS decided_at,
    pg_temp.draw('risk' || applicant) AS chance
FROM restricted.demographics;

CREATE TABLE lending.predictions AS
SELECT loan, applicant, model, decided_at,
    chance * CASE WHEN model = 'card_v2' AND sex = 'female' AND decided_at >= '2026-08-01' THEN 0.6 ELSE 1 END AS score
FROM applications;

-- The newest outcomes have not arrived. The others are known for refused applicants too, as if from a credit bureau.
CREATE TABLE lending.outcomes AS
SELECT loan, CASE WHEN pg_temp.draw('outcome' || loan) < chance THEN 'yes' ELSE 'no' END AS repaid
FROM applications
WHERE decided_at <= '2026-10-31';

ANALYZE restricted.demographics, lending.predictions, lending.outcomes;
