package localserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/toolloop/toolloop/protocol"
)

const (
	namespace    = "default"
	probeName    = "toolloop-readiness-probe"
	probeTimeout = 5 * time.Second
)

var errExited = errors.New("it exited")

// awaitReady returns once the directory's own server does all that Start promises.
func awaitReady(ctx context.Context, dir stateDir, addr address) error {
	notReady := errors.New("it has not finished starting")
	err := poll(ctx, func() (bool, error) {
		if lives, err := dir.serverLives(); err != nil {
			return false, err
		} else if !lives {
			return false, errExited
		}
		if !dir.announced(addr) {
			return false, nil
		}
		notReady = probe(ctx, addr)
		return notReady == nil, nil
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w: %w", err, notReady)
	} else if err != nil {
		return err
	}
	return dir.markDatabaseComplete()
}

// probe tries each part of the server, and leaves no workflow behind.
func probe(ctx context.Context, addr address) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := grpc.NewClient(hostPort(addr.Port), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := CheckNamespace(ctx, workflowservice.NewWorkflowServiceClient(conn), namespace); err != nil {
		return err
	}
	if err := ensureSearchAttribute(ctx, conn); err != nil {
		return fmt.Errorf("search attribute %s: %w", protocol.SearchAttribute, err)
	}
	ui, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort(addr.UIPort))
	if err != nil {
		return fmt.Errorf("the Web UI: %w", err)
	}
	return ui.Close()
}

// CheckNamespace returns nil if the server's history and matching services both
// answer for the namespace, so that it can run workflows.
func CheckNamespace(ctx context.Context, service workflowservice.WorkflowServiceClient, name string) error {
	_, err := service.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: name,
		Execution: &commonpb.WorkflowExecution{WorkflowId: probeName},
	})
	if err != nil && !isWorkflowNotFound(err) {
		return fmt.Errorf("history service: %w", err)
	}
	_, err = service.DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace:     name,
		TaskQueue:     &taskqueuepb.TaskQueue{Name: probeName, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		TaskQueueType: enumspb.TASK_QUEUE_TYPE_WORKFLOW,
	})
	if err != nil {
		return fmt.Errorf("matching service: %w", err)
	}
	return nil
}

// isWorkflowNotFound tells a missing workflow from a missing namespace, which has
// the same gRPC code, for a bare connection as for the SDK's.
func isWorkflowNotFound(err error) bool {
	if st, ok := status.FromError(err); ok {
		err = serviceerror.FromStatus(st)
	}
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// ensureSearchAttribute adds the attribute to a database that lacks it: the
// command line's flag applies only to a new one.
func ensureSearchAttribute(ctx context.Context, conn *grpc.ClientConn) error {
	_, err := workflowservice.NewWorkflowServiceClient(conn).CountWorkflowExecutions(ctx, &workflowservice.CountWorkflowExecutionsRequest{
		Namespace: namespace,
		Query:     fmt.Sprintf("%s = %q", protocol.SearchAttribute, probeName),
	})
	if err == nil {
		return nil
	}
	_, addErr := operatorservice.NewOperatorServiceClient(conn).AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
		Namespace:        namespace,
		SearchAttributes: map[string]enumspb.IndexedValueType{protocol.SearchAttribute: enumspb.INDEXED_VALUE_TYPE_KEYWORD},
	})
	return errors.Join(err, addErr)
}
