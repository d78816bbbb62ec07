from support_crew.crew import SupportCrew


def run():
    inputs = {"customer_id": "c_1", "question": "Where is my order?"}
    print(SupportCrew().crew().kickoff(inputs=inputs))
