def task_policy(task):
    if task.task_id.startswith("quick_"):
        task.trigger_rule = "one_success"
