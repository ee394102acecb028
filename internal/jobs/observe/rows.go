package observe

import (
	"encoding/json"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
)

// origin says which commit of which table a row describes.
type origin struct {
	PUID          string     `json:"puid"`
	CommitVersion int64      `json:"commit_version"`
	CommitTS      time.Time  `json:"commit_ts" role:"event_time"`
	CommitDate    vector.Day `json:"commit_date"`
	// TableID tells a table from an earlier one at the same path.
	TableID string `json:"table_id"`
}

type logFile struct {
	FileName string    `json:"file_name"`
	Path     string    `json:"path"`
	UpdateTS time.Time `json:"update_ts"`
	origin
}

// actions are the kinds whose JSON fits a struct as it is.
type actions struct {
	Txn    *delta.Txn `json:"txn"`
	Add    *delta.Add `json:"add"`
	Remove *struct {
		delta.Remove
		Stats string             `json:"stats,omitempty"`
		Tags  map[string]*string `json:"tags"`
	} `json:"remove"`
	Metadata *delta.Metadata `json:"metaData"`
	Protocol *delta.Protocol `json:"protocol"`
	CDC      *struct {
		Path            string             `json:"path"`
		PartitionValues map[string]*string `json:"partitionValues"`
		Size            int64              `json:"size"`
		DataChange      bool               `json:"dataChange"`
		Tags            map[string]*string `json:"tags"`
	} `json:"cdc"`
	DomainMetadata     *delta.DomainMetadata `json:"domainMetadata"`
	CheckpointMetadata *struct {
		Version int64              `json:"version"`
		Tags    map[string]*string `json:"tags"`
	} `json:"checkpointMetadata"`
	Sidecar *delta.Sidecar `json:"sidecar"`
}

type rawAction struct {
	actions
	CommitInfo *history `json:"commitInfo"`
	// Unknown is the whole line, for an action of another kind.
	Unknown string `json:"unknown_action,omitempty"`
	logFile
}

// history has the columns of DESCRIBE HISTORY.
type history struct {
	Version             int64             `json:"version"`
	Timestamp           time.Time         `json:"timestamp"`
	UserID              string            `json:"userId,omitempty"`
	UserName            string            `json:"userName,omitempty"`
	Operation           string            `json:"operation,omitempty"`
	OperationParameters map[string]string `json:"operationParameters"`
	Job                 *job              `json:"job"`
	Notebook            *notebook         `json:"notebook"`
	ClusterID           string            `json:"clusterId,omitempty"`
	ReadVersion         *int64            `json:"readVersion"`
	IsolationLevel      string            `json:"isolationLevel,omitempty"`
	IsBlindAppend       *bool             `json:"isBlindAppend"`
	OperationMetrics    map[string]string `json:"operationMetrics"`
	UserMetadata        string            `json:"userMetadata,omitempty"`
	EngineInfo          string            `json:"engineInfo,omitempty"`
	TxnID               string            `json:"txnId,omitempty"`
	Tags                map[string]string `json:"tags"`
}

type job struct {
	JobID       string `json:"jobId,omitempty"`
	JobName     string `json:"jobName,omitempty"`
	JobRunID    string `json:"jobRunId,omitempty"`
	RunID       string `json:"runId,omitempty"`
	JobOwnerID  string `json:"jobOwnerId,omitempty"`
	TriggerType string `json:"triggerType,omitempty"`
}

type notebook struct {
	NotebookID string `json:"notebookId,omitempty"`
}

type commitRow struct {
	history
	logFile
}

type snapshotRow struct {
	DataPath string `json:"data_path"`
	origin
	AddFile *delta.Add `json:"add_file"`
}

func newHistory(info delta.CommitInfo, at origin) *history {
	h := &history{
		Version: at.CommitVersion, Timestamp: at.CommitTS, UserID: info.Text("userId"), UserName: info.Text("userName"),
		Operation: info.Text("operation"), OperationParameters: info.Texts("operationParameters"),
		ClusterID: info.Text("clusterId"), ReadVersion: info.Long("readVersion"),
		IsolationLevel: info.Text("isolationLevel"), OperationMetrics: info.Texts("operationMetrics"),
		UserMetadata: info.Text("userMetadata"), EngineInfo: info.Text("engineInfo"),
		TxnID: info.Text("txnId"), Tags: info.Texts("tags"),
	}
	if blind := info.Text("isBlindAppend"); blind == "true" || blind == "false" {
		h.IsBlindAppend = new(blind == "true")
	}
	if j := info.Texts("job"); j != nil {
		h.Job = &job{j["jobId"], j["jobName"], j["jobRunId"], j["runId"], j["jobOwnerId"], j["triggerType"]}
	}
	if n := info.Texts("notebook"); n != nil {
		h.Notebook = &notebook{n["notebookId"]}
	}
	return h
}

func newRawAction(line delta.Line, file logFile) *rawAction {
	row := &rawAction{logFile: file}
	if line.CommitInfo != nil {
		row.CommitInfo = newHistory(line.CommitInfo, file.origin)
	} else if json.Unmarshal(line.Raw, &row.actions) != nil || row.actions == (actions{}) {
		row.actions, row.Unknown = actions{}, string(line.Raw)
	}
	row.Add = deltatable.WithoutIndex(row.Add)
	return row
}
