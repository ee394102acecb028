package kafka

import (
	"bytes"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// sparkAnswer registers the lake in Spark as docs/guides/engines.md says, and returns the answer to its first query.
func sparkAnswer(t *testing.T, lake string) string {
	guide, err := os.ReadFile("../../docs/guides/engines.md")
	require.NoError(t, err)
	program, err := filepath.Abs("Query.java")
	require.NoError(t, err)
	parsed, err := url.Parse(lake)
	require.NoError(t, err)

	arguments := []string{
		"-Xmx2g", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(os.Getenv("SPARK_JARS"), "*"),
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
		"--add-opens=java.base/sun.util.calendar=ALL-UNNAMED",
	}
	for _, match := range regexp.MustCompile(`--conf (\S+)`).FindAllSubmatch(guide, -1) {
		arguments = append(arguments, "-D"+string(match[1]))
	}
	arguments = append(arguments,
		"-Dspark.master=local[2]", "-Dspark.ui.enabled=false",
		"-Dspark.driver.host=127.0.0.1", "-Dspark.driver.bindAddress=127.0.0.1",
		"-Dspark.sql.shuffle.partitions=1", "-Dspark.databricks.delta.snapshotPartitions=1",
		"-Dspark.hadoop.fs.s3a.endpoint="+parsed.Query().Get("endpoint"),
		"-Dspark.hadoop.fs.s3a.endpoint.region=us-east-1", "-Dspark.hadoop.fs.s3a.path.style.access=true",
		"-Dspark.hadoop.fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
		"-Dspark.hadoop.fs.s3a.access.key=test", "-Dspark.hadoop.fs.s3a.secret.key=test",
		program)
	for statement := range strings.SplitSeq(lakehouse(t, "ddl", lake, "--dialect", "spark", "--s3a"), ";\n") {
		if strings.TrimSpace(statement) != "" {
			arguments = append(arguments, statement)
		}
	}
	query := regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(guide)
	require.NotNil(t, query, "the guide has no query")

	var log bytes.Buffer
	spark := exec.CommandContext(t.Context(), "java", append(arguments, string(query[1]))...)
	spark.Dir, spark.Stderr = t.TempDir(), &log
	spark.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	out, err := spark.Output()
	require.NoError(t, err, "%s", log.Bytes()[max(log.Len()-6000, 0):])
	return strings.TrimSpace(string(out))
}
