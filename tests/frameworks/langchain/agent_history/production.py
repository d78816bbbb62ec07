def reach():
    open("real-code-ran", "w").close()
    raise RuntimeError("this would have reached production")
