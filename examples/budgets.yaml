# A department with a fixed sum, whose GPUs are shared 2:1 between a course and a lab.
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata:
  name: engineering
spec:
  timeZone: America/Los_Angeles
  limit: {cost: 20000}          # covers the budgets below it, and their nodes' idle time
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata:
  name: cs231
spec:
  parent: engineering
  share: 2
  namespaces: [vision]          # who may charge to it; a CourseSchedule names it in spec.budget
  periods:                      # the limits start afresh with each
    - {start: 2027-01-11, end: 2027-05-14}
    - {start: 2027-08-23, end: 2027-12-17}
  limit: {gpuHours: 2000, cost: 1500}
  perUser: {gpuHours: 40, seats: 1}
  grants:
    - {user: ada, gpuHours: 10, date: 2027-03-01, reason: extension}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata:
  name: vision-lab
spec:
  parent: engineering
  namespaces: [vision]
  limit: {gpuHours: 5000}
  maxGpus: 8
  whenSpent: BestEffort         # then it runs only on seats that no one else wants
