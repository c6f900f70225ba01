package strand.interop;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.helix.InstanceType;
import org.apache.helix.task.JobConfig;
import org.apache.helix.task.Task;
import org.apache.helix.task.TaskConfig;
import org.apache.helix.task.TaskConstants;
import org.apache.helix.task.TaskDriver;
import org.apache.helix.task.TaskFactory;
import org.apache.helix.task.TaskResult;
import org.apache.helix.task.TaskStateModelFactory;
import org.apache.helix.task.Workflow;
import org.apache.helix.task.WorkflowContext;

/** Workflows of the Task framework, and participants that run their tasks. */
final class Tasks {
  private static final String COMMAND = "Succeed";

  private final String zkAddress;
  /** The workers stay until the process ends. Each is also the way to its cluster's workflows. */
  private final Map<Integer, TaskDriver> drivers = new ConcurrentHashMap<>();

  Tasks(String zkAddress) {
    this.zkAddress = zkAddress;
  }

  void register(Commands c) {
    c.action("startTaskWorker", this::startWorker);
    c.action("submitWorkflow", a -> driver(a).start(workflow(a.text("workflow"))));
    c.query("workflowState", a -> {
      WorkflowContext context = driver(a).getWorkflowContext(a.text("workflow"));
      return context == null ? "" : context.getWorkflowState().name();
    });
  }

  private void startWorker(Args args) throws Exception {
    Member member =
        Member.create(args.cluster(), args.instance(), InstanceType.PARTICIPANT, zkAddress, args.number("sessionMs"));
    TaskFactory tasks = context -> new Succeed();
    member.getStateMachineEngine().registerStateModelFactory(
        TaskConstants.STATE_MODEL_NAME, new TaskStateModelFactory(member, Map.of(COMMAND, tasks)));
    member.connect();
    drivers.put(args.number("handle"), new TaskDriver(member));
  }

  private TaskDriver driver(Args args) {
    return drivers.get(args.number("handle"));
  }

  /** One job of one task, for the instances that have the tag "worker". */
  private static Workflow workflow(String name) {
    JobConfig.Builder job = new JobConfig.Builder()
        .setInstanceGroupTag("worker")
        .addTaskConfigs(List.of(new TaskConfig(COMMAND, new HashMap<>())));
    return new Workflow.Builder(name).addJob("job", job).build();
  }

  private static final class Succeed implements Task {
    @Override
    public TaskResult run() {
      return new TaskResult(TaskResult.Status.COMPLETED, "");
    }

    @Override
    public void cancel() {}
  }
}
