-- One query on a line. record_test.go says how to record what Pinot makes of them.

-- Every function: in groups, over rows of one server, over no rows, with no server asked, and with null handling.
SELECT flag, count(*), count(qty), sum(qty), min(price), max(price), avg(qty), minmaxrange(price), sum(qty) AS again FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT count(*), count(qty), sum(qty), min(price), max(price), avg(qty), minmaxrange(price), sum(qty) AS again FROM plain WHERE id < 200020
SELECT count(*), count(qty), sum(qty), min(price), max(price), avg(qty), minmaxrange(price), sum(qty) AS again FROM plain WHERE id < 0
SELECT count(*), count(qty), sum(qty), min(price), max(price), avg(qty), minmaxrange(price), sum(qty) AS again FROM plain WHERE false
SET enableNullHandling=true; SELECT count(*), count(qty), sum(qty), min(price), max(price), avg(qty), minmaxrange(price), sum(qty) AS again FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT count(*), count(qty), sum(qty), min(price), max(price), avg(qty), minmaxrange(price), sum(qty) AS again FROM plain WHERE false
SELECT flag, sumlong(qty), sumint(qty), minlong(big), maxlong(big), booland(flag), boolor(flag), sum0(qty) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT sumlong(qty), sumint(qty), minlong(big), maxlong(big), booland(flag), boolor(flag), sum0(qty) FROM plain WHERE id < 200020
SELECT sumlong(qty), sumint(qty), minlong(big), maxlong(big), booland(flag), boolor(flag), sum0(qty) FROM plain WHERE id < 0
SELECT sumlong(qty), sumint(qty), minlong(big), maxlong(big), booland(flag), boolor(flag), sum0(qty) FROM plain WHERE false
SET enableNullHandling=true; SELECT sumlong(qty), sumint(qty), minlong(big), maxlong(big), booland(flag), boolor(flag), sum0(qty) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT sumlong(qty), sumint(qty), minlong(big), maxlong(big), booland(flag), boolor(flag), sum0(qty) FROM plain WHERE false
SELECT flag, varpop(price), varsamp(price), stddevpop(qty), stddevsamp(qty) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT varpop(price), varsamp(price), stddevpop(qty), stddevsamp(qty) FROM plain WHERE id < 200020
SELECT varpop(price), varsamp(price), stddevpop(qty), stddevsamp(qty) FROM plain WHERE id < 0
SELECT varpop(price), varsamp(price), stddevpop(qty), stddevsamp(qty) FROM plain WHERE false
SET enableNullHandling=true; SELECT varpop(price), varsamp(price), stddevpop(qty), stddevsamp(qty) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT varpop(price), varsamp(price), stddevpop(qty), stddevsamp(qty) FROM plain WHERE false
SELECT flag, distinctcount(qty), distinctcount(big), distinctcount(ratio), distinctcount(price), distinctcount(note), distinctcount(bin), count(DISTINCT flag) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT distinctcount(qty), distinctcount(big), distinctcount(ratio), distinctcount(price), distinctcount(note), distinctcount(bin), count(DISTINCT flag) FROM plain WHERE id < 200020
SELECT distinctcount(qty), distinctcount(big), distinctcount(ratio), distinctcount(price), distinctcount(note), distinctcount(bin), count(DISTINCT flag) FROM plain WHERE id < 0
SELECT distinctcount(qty), distinctcount(big), distinctcount(ratio), distinctcount(price), distinctcount(note), distinctcount(bin), count(DISTINCT flag) FROM plain WHERE false
SET enableNullHandling=true; SELECT distinctcount(qty), distinctcount(big), distinctcount(ratio), distinctcount(price), distinctcount(note), distinctcount(bin), count(DISTINCT flag) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT distinctcount(qty), distinctcount(big), distinctcount(ratio), distinctcount(price), distinctcount(note), distinctcount(bin), count(DISTINCT flag) FROM plain WHERE false
SELECT flag, distinctsum(qty), distinctavg(ratio), distinctsummv(longs), distinctcountbitmap(userName), segmentpartitioneddistinctcount(service) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT distinctsum(qty), distinctavg(ratio), distinctsummv(longs), distinctcountbitmap(userName), segmentpartitioneddistinctcount(service) FROM plain WHERE id < 200020
SELECT distinctsum(qty), distinctavg(ratio), distinctsummv(longs), distinctcountbitmap(userName), segmentpartitioneddistinctcount(service) FROM plain WHERE id < 0
SELECT distinctsum(qty), distinctavg(ratio), distinctsummv(longs), distinctcountbitmap(userName), segmentpartitioneddistinctcount(service) FROM plain WHERE false
SET enableNullHandling=true; SELECT distinctsum(qty), distinctavg(ratio), distinctsummv(longs), distinctcountbitmap(userName), segmentpartitioneddistinctcount(service) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT distinctsum(qty), distinctavg(ratio), distinctsummv(longs), distinctcountbitmap(userName), segmentpartitioneddistinctcount(service) FROM plain WHERE false
SELECT flag, distinctcounthll(userName), distinctcounthll(id, 4), distinctcounthll(qty, 5), distinctcountrawhll(qty, 6) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT distinctcounthll(userName), distinctcounthll(id, 4), distinctcounthll(qty, 5), distinctcountrawhll(qty, 6) FROM plain WHERE id < 200020
SELECT distinctcounthll(userName), distinctcounthll(id, 4), distinctcounthll(qty, 5), distinctcountrawhll(qty, 6) FROM plain WHERE id < 0
SELECT distinctcounthll(userName), distinctcounthll(id, 4), distinctcounthll(qty, 5), distinctcountrawhll(qty, 6) FROM plain WHERE false
SET enableNullHandling=true; SELECT distinctcounthll(userName), distinctcounthll(id, 4), distinctcounthll(qty, 5), distinctcountrawhll(qty, 6) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT distinctcounthll(userName), distinctcounthll(id, 4), distinctcounthll(qty, 5), distinctcountrawhll(qty, 6) FROM plain WHERE false
SELECT flag, percentile(price, 0), percentile(price, 99.9), percentile(qty, 100), percentile50(qty), percentile(qty, '25') FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT percentile(price, 0), percentile(price, 99.9), percentile(qty, 100), percentile50(qty), percentile(qty, '25') FROM plain WHERE id < 200020
SELECT percentile(price, 0), percentile(price, 99.9), percentile(qty, 100), percentile50(qty), percentile(qty, '25') FROM plain WHERE id < 0
SELECT percentile(price, 0), percentile(price, 99.9), percentile(qty, 100), percentile50(qty), percentile(qty, '25') FROM plain WHERE false
SET enableNullHandling=true; SELECT percentile(price, 0), percentile(price, 99.9), percentile(qty, 100), percentile50(qty), percentile(qty, '25') FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT percentile(price, 0), percentile(price, 99.9), percentile(qty, 100), percentile50(qty), percentile(qty, '25') FROM plain WHERE false
SELECT flag, percentiletdigest(price, 50), percentiletdigest90(price), percentiletdigest(price, 1, 20), percentiletdigest(price, 100) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT percentiletdigest(price, 50), percentiletdigest90(price), percentiletdigest(price, 1, 20), percentiletdigest(price, 100) FROM plain WHERE id < 200020
SELECT percentiletdigest(price, 50), percentiletdigest90(price), percentiletdigest(price, 1, 20), percentiletdigest(price, 100) FROM plain WHERE id < 0
SELECT percentiletdigest(price, 50), percentiletdigest90(price), percentiletdigest(price, 1, 20), percentiletdigest(price, 100) FROM plain WHERE false
SET enableNullHandling=true; SELECT percentiletdigest(price, 50), percentiletdigest90(price), percentiletdigest(price, 1, 20), percentiletdigest(price, 100) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT percentiletdigest(price, 50), percentiletdigest90(price), percentiletdigest(price, 1, 20), percentiletdigest(price, 100) FROM plain WHERE false
SELECT flag, sumprecision(amount), sumprecision(amount, 3), sumprecision(amount, 7, 1), sumprecision(qty, 0, -1), sumprecision(big) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT sumprecision(amount), sumprecision(amount, 3), sumprecision(amount, 7, 1), sumprecision(qty, 0, -1), sumprecision(big) FROM plain WHERE id < 200020
SELECT sumprecision(amount), sumprecision(amount, 3), sumprecision(amount, 7, 1), sumprecision(qty, 0, -1), sumprecision(big) FROM plain WHERE id < 0
SELECT sumprecision(amount), sumprecision(amount, 3), sumprecision(amount, 7, 1), sumprecision(qty, 0, -1), sumprecision(big) FROM plain WHERE false
SET enableNullHandling=true; SELECT sumprecision(amount), sumprecision(amount, 3), sumprecision(amount, 7, 1), sumprecision(qty, 0, -1), sumprecision(big) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT sumprecision(amount), sumprecision(amount, 3), sumprecision(amount, 7, 1), sumprecision(qty, 0, -1), sumprecision(big) FROM plain WHERE false
SELECT flag, mode(qty), mode(qty, 'MAX'), mode(qty, 'AVG'), mode(ratio), mode(price, 'MAX'), mode(optLong) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT mode(qty), mode(qty, 'MAX'), mode(qty, 'AVG'), mode(ratio), mode(price, 'MAX'), mode(optLong) FROM plain WHERE id < 200020
SELECT mode(qty), mode(qty, 'MAX'), mode(qty, 'AVG'), mode(ratio), mode(price, 'MAX'), mode(optLong) FROM plain WHERE id < 0
SELECT mode(qty), mode(qty, 'MAX'), mode(qty, 'AVG'), mode(ratio), mode(price, 'MAX'), mode(optLong) FROM plain WHERE false
SET enableNullHandling=true; SELECT mode(qty), mode(qty, 'MAX'), mode(qty, 'AVG'), mode(ratio), mode(price, 'MAX'), mode(optLong) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT mode(qty), mode(qty, 'MAX'), mode(qty, 'AVG'), mode(ratio), mode(price, 'MAX'), mode(optLong) FROM plain WHERE false
SELECT flag, lastwithtime(qty, id, 'int'), lastwithtime(big, id, 'LONG'), lastwithtime(ratio, id, 'FLOAT'), firstwithtime(price, id, 'DOUBLE'), firstwithtime(note, id, 'STRING'), firstwithtime(flag, id, 'BOOLEAN') FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT lastwithtime(qty, id, 'int'), lastwithtime(big, id, 'LONG'), lastwithtime(ratio, id, 'FLOAT'), firstwithtime(price, id, 'DOUBLE'), firstwithtime(note, id, 'STRING'), firstwithtime(flag, id, 'BOOLEAN') FROM plain WHERE id < 200020
SELECT lastwithtime(qty, id, 'int'), lastwithtime(big, id, 'LONG'), lastwithtime(ratio, id, 'FLOAT'), firstwithtime(price, id, 'DOUBLE'), firstwithtime(note, id, 'STRING'), firstwithtime(flag, id, 'BOOLEAN') FROM plain WHERE id < 0
SELECT lastwithtime(qty, id, 'int'), lastwithtime(big, id, 'LONG'), lastwithtime(ratio, id, 'FLOAT'), firstwithtime(price, id, 'DOUBLE'), firstwithtime(note, id, 'STRING'), firstwithtime(flag, id, 'BOOLEAN') FROM plain WHERE false
SET enableNullHandling=true; SELECT lastwithtime(qty, id, 'int'), lastwithtime(big, id, 'LONG'), lastwithtime(ratio, id, 'FLOAT'), firstwithtime(price, id, 'DOUBLE'), firstwithtime(note, id, 'STRING'), firstwithtime(flag, id, 'BOOLEAN') FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT lastwithtime(qty, id, 'int'), lastwithtime(big, id, 'LONG'), lastwithtime(ratio, id, 'FLOAT'), firstwithtime(price, id, 'DOUBLE'), firstwithtime(note, id, 'STRING'), firstwithtime(flag, id, 'BOOLEAN') FROM plain WHERE false
SELECT flag, countmv(tags), summv(nums), minmv(nums), maxmv(doubles), avgmv(nums), minmaxrangemv(nums), distinctcountmv(tags), distinctavgmv(nums) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT countmv(tags), summv(nums), minmv(nums), maxmv(doubles), avgmv(nums), minmaxrangemv(nums), distinctcountmv(tags), distinctavgmv(nums) FROM plain WHERE id < 200020
SELECT countmv(tags), summv(nums), minmv(nums), maxmv(doubles), avgmv(nums), minmaxrangemv(nums), distinctcountmv(tags), distinctavgmv(nums) FROM plain WHERE id < 0
SELECT countmv(tags), summv(nums), minmv(nums), maxmv(doubles), avgmv(nums), minmaxrangemv(nums), distinctcountmv(tags), distinctavgmv(nums) FROM plain WHERE false
SET enableNullHandling=true; SELECT countmv(tags), summv(nums), minmv(nums), maxmv(doubles), avgmv(nums), minmaxrangemv(nums), distinctcountmv(tags), distinctavgmv(nums) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT countmv(tags), summv(nums), minmv(nums), maxmv(doubles), avgmv(nums), minmaxrangemv(nums), distinctcountmv(tags), distinctavgmv(nums) FROM plain WHERE false
SELECT flag, distinctcountbitmapmv(nums), distinctcounthllmv(tags, 5), percentilemv(nums, 50), percentile90mv(doubles), percentiletdigestmv(doubles, 100), percentiletdigest0mv(nums) FROM plain WHERE mod(id,17) = 0 GROUP BY flag ORDER BY flag
SELECT distinctcountbitmapmv(nums), distinctcounthllmv(tags, 5), percentilemv(nums, 50), percentile90mv(doubles), percentiletdigestmv(doubles, 100), percentiletdigest0mv(nums) FROM plain WHERE id < 200020
SELECT distinctcountbitmapmv(nums), distinctcounthllmv(tags, 5), percentilemv(nums, 50), percentile90mv(doubles), percentiletdigestmv(doubles, 100), percentiletdigest0mv(nums) FROM plain WHERE id < 0
SELECT distinctcountbitmapmv(nums), distinctcounthllmv(tags, 5), percentilemv(nums, 50), percentile90mv(doubles), percentiletdigestmv(doubles, 100), percentiletdigest0mv(nums) FROM plain WHERE false
SET enableNullHandling=true; SELECT distinctcountbitmapmv(nums), distinctcounthllmv(tags, 5), percentilemv(nums, 50), percentile90mv(doubles), percentiletdigestmv(doubles, 100), percentiletdigest0mv(nums) FROM plain WHERE mod(id,17) = 17
SET enableNullHandling=true; SELECT distinctcountbitmapmv(nums), distinctcounthllmv(tags, 5), percentilemv(nums, 50), percentile90mv(doubles), percentiletdigestmv(doubles, 100), percentiletdigest0mv(nums) FROM plain WHERE false
SELECT minstring(note), maxstring(note) FROM plain WHERE mod(id,17) = 0
SET enableNullHandling=true; SELECT minstring(note), maxstring(note) FROM plain WHERE id < 0
SELECT minstring(note), maxstring(note) FROM plain WHERE false
SELECT distinctcounthll(id), distinctcounthll(userName, 10), distinctcounthll(id, 6) FROM plain
SET enableNullHandling=true; SELECT optText, count(*), count(score), count(1), sum(optInt), avg(score), min(optLong), maxstring(optText), distinctsum(optInt), percentile(score, 50), mode(optInt) FROM plain WHERE mod(id,17) = 0 GROUP BY optText ORDER BY optText

-- Selections.
SELECT id, big, ratio, price, amount, flag, ts, note, doc, bin, nums, longs, doubles, tags FROM plain ORDER BY userName, id LIMIT 4
SELECT qty, id AS n, qty, qty + 1, upper(service) FROM plain ORDER BY price DESC, price, id LIMIT 5 OFFSET 3
SELECT note, id FROM plain WHERE mod(id,17) = 0 ORDER BY note DESC, id LIMIT 12
SELECT amount, id FROM plain ORDER BY amount, id LIMIT 5
SELECT bin, id FROM plain WHERE mod(id,17) = 0 ORDER BY bin DESC, id LIMIT 8
SELECT noise FROM plain ORDER BY flag, noise LIMIT 5
SELECT id, id FROM plain WHERE id = 200700
SELECT id, qty + 1 FROM plain WHERE id < 200003 ORDER BY id
SELECT id, qty + 1, tags FROM plain ORDER BY price LIMIT 0
SELECT id, qty + 1, tags FROM plain WHERE id < 0 ORDER BY price
SELECT id, qty + 1 AS following, tags FROM plain WHERE mod(id,17) = 17
SELECT id, qty + 1, ts FROM plain WHERE false
SET enableNullHandling=true; SELECT optInt, id FROM plain WHERE mod(id,17) = 0 ORDER BY optInt DESC, id LIMIT 20
SET enableNullHandling=true; SELECT optText, id FROM plain WHERE mod(id,17) = 0 ORDER BY optText NULLS FIRST, id LIMIT 20
SET enableNullHandling=true; SELECT score, id FROM plain WHERE mod(id,17) = 0 ORDER BY score DESC NULLS LAST, id LIMIT 4

-- DISTINCT.
SELECT DISTINCT service FROM plain ORDER BY service DESC LIMIT 4
SELECT DISTINCT flag, upper(service) AS s FROM plain ORDER BY upper(service), flag LIMIT 5
SELECT DISTINCT nums FROM plain ORDER BY nums LIMIT 5
SELECT DISTINCT dt, bin FROM plain WHERE id < 0
SET enableNullHandling=true; SELECT DISTINCT optInt FROM plain ORDER BY optInt DESC LIMIT 3

-- Groups, their order, and HAVING.
SELECT count(*), service FROM plain GROUP BY service ORDER BY sum(qty) DESC LIMIT 3
SELECT tags, flag, count(*) FROM plain GROUP BY flag, tags ORDER BY tags DESC, flag LIMIT 5
SELECT ts, bin, amount, ratio, doc, count(*) FROM plain GROUP BY ts, bin, amount, ratio, doc ORDER BY ts LIMIT 3
SELECT mod(qty, 3), count(*) FROM plain GROUP BY mod(qty, 3) ORDER BY mod(qty, 3) DESC
SELECT part, sumprecision(qty) FROM plain GROUP BY part ORDER BY sumprecision(qty) LIMIT 4
SELECT service, count(*) FROM plain GROUP BY service ORDER BY length(service), sum(qty) / count(*)
SELECT service, count(*) FROM plain GROUP BY service LIMIT 0
SELECT dt, mod(qty, 3), avg(qty) FROM plain WHERE id < 0 GROUP BY dt, mod(qty, 3)
SELECT dt, mod(qty, 3), avg(qty) FROM plain WHERE false GROUP BY dt, mod(qty, 3)
SELECT count(*) FROM plain LIMIT 0
SELECT service, count(*) FROM plain GROUP BY service HAVING count(*) > 150 AND NOT max(qty) < 80 ORDER BY service
SELECT part, count(*) FROM plain GROUP BY part HAVING avg(qty) BETWEEN 28 AND 30.5 OR part IN (1, 11) ORDER BY part
SELECT service, count(*) FROM plain GROUP BY service HAVING service NOT IN ('api') AND service <= 'cache' ORDER BY service
SELECT service, count(*) FROM plain GROUP BY service HAVING service LIKE 'A%' OR service LIKE '%r_h' ORDER BY service
SELECT flag, count(*) FROM plain GROUP BY flag HAVING flag = true AND sum(qty) / count(*) != 0
SELECT service, count(*) FROM plain GROUP BY service HAVING count(*) > 1.5
SELECT service, count(*) FROM plain GROUP BY service HAVING count(*) < 0
SET enableNullHandling=true; SELECT id, max(score) FROM plain WHERE id < 200015 GROUP BY id HAVING max(score) IS NULL OR max(score) > 700 ORDER BY max(score) DESC, id

-- Functions around aggregations, and FILTER.
SELECT sum(qty) / count(*), count(*) + 1, max(qty) - min(qty) AS spread, sqrt(sum(qty)) FROM plain
SELECT flag, count(*), 'x', 7, NULL FROM plain GROUP BY flag ORDER BY flag
SELECT upper(service), part * 2, concat(service, count(*), '-') FROM plain GROUP BY service, part ORDER BY service, part LIMIT 3
SELECT service, CASE WHEN count(*) > 200 THEN 'many' ELSE 'few' END, count(*) > 200 FROM plain GROUP BY service ORDER BY service
SET enableNullHandling=true; SELECT sum(optInt) + 1, coalesce(sum(optInt), 0) FROM plain WHERE id < 0
SELECT count(*) FILTER (WHERE qty > 5), sum(qty) FILTER (WHERE service IN ('api', 'web') AND (flag = true OR NOT qty BETWEEN 1 AND 9)), count(*) FROM plain
SELECT count(*) FILTER (WHERE note LIKE '%a_b.%'), count(*) FILTER (WHERE service LIKE 'a%h'), count(*) FILTER (WHERE note LIKE '%'), count(*) FILTER (WHERE regexp_like(note, '^p')) FROM plain
SELECT count(*) FILTER (WHERE optInt IS NULL), max(qty) FILTER (WHERE qty NOT IN (80, 79) AND qty != 78 AND price <= 1.5), count(*) FILTER (WHERE flag), count(*) FILTER (WHERE startswith(service, 'a')) FROM plain
SELECT service, 100 * count(*) FILTER (WHERE qty >= 70) / count(*) FROM plain GROUP BY service ORDER BY count(*) FILTER (WHERE qty < 0) DESC, service
SET enableNullHandling=true; SELECT service, avg(qty) FILTER (WHERE service = 'api'), sum(qty) FILTER (WHERE service = 'web') FROM plain GROUP BY service ORDER BY service
SELECT id, varpop(qty) FILTER (WHERE part = 1), avg(qty) FILTER (WHERE part = 1) FROM plain GROUP BY id ORDER BY id LIMIT 8
SELECT service, count(*) + service FROM plain GROUP BY service

-- Literals alone.
SELECT 1, 3000000000, 1.5, 'a', true, NULL, 'b' AS c
