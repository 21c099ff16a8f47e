# A one-day workshop for 50 people, in a cloud that can be relied on for 25 T4s. After 2i2c's published case.
#
#   kubectl schoolbell simulate -f examples/workshop.yaml --from 2027-03-10 --to 2027-03-11 \
#     --attendance 1 --stock t4=25 --policy all
#
# No student can hold more than 7 GiB of a card. With --stock t4=20, the pool packs them closer, and each keeps that limit.
apiVersion: schoolbell.dev/v1alpha1
kind: GpuPool
metadata:
  name: workshop
spec:
  nodeGroups:
    - name: t4
      nodeSelector: {cloud.example/group: workshop-t4}
      node: {gpuModel: T4, gpus: 1, gpuMemory: 16Gi, cpu: "8", memory: 30Gi}
      maxNodes: 50
      pricePerHour: 0.73
  profiles:
    - {name: shared, mode: TimeSlice, seatsPerGpu: 2, maxSeatsPerGpu: 3, gpuMemoryPerSeat: 7Gi}
---
apiVersion: v1
kind: Namespace
metadata:
  name: workshop
  labels:
    schoolbell.dev/pool: workshop
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata:
  name: deep-learning
  namespace: workshop
spec:
  seats: 50
  seatResources: {cpu: "2", memory: 8Gi}
  images: [registry.example/workshop/pytorch:2027]
  timeZone: America/Chicago
  meetings:
    - {date: 2027-03-10, start: "9:00", end: "12:00"}
    - {date: 2027-03-10, start: "13:30", end: "16:30"}
