package peers.storm;

import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;
import peers.workloads.Route;

/** Groups by the first field, without the list and the array that a fields grouping makes for each tuple. */
final class KeyGrouping implements CustomStreamGrouping {
    private transient List<List<Integer>> choices;

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> tasks) {
        choices = tasks.stream().map(List::of).toList();
    }

    @Override
    public List<Integer> chooseTasks(int sender, List<Object> values) {
        return choices.get(Route.of(values.getFirst()));
    }
}
