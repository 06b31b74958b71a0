// The JVM side of `mrsched submit`: Spark's task scheduler, with Python choosing each task and its
// executor. Retries, shuffles and results stay Spark's. It compiles against Spark 3.5 to 4.3, and
// lies in Spark's package because the scheduler's classes are private to it.
package org.apache.spark.scheduler.mrsched

import java.io.{BufferedReader, IOException, InputStreamReader}
import java.net.Socket
import java.nio.ByteBuffer
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.{ConcurrentHashMap, ConcurrentLinkedQueue, TimeUnit}

import scala.collection.mutable

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule
import org.apache.hadoop.{mapred, mapreduce}

import org.apache.spark._
import org.apache.spark.deploy.LocalSparkCluster
import org.apache.spark.rdd.{HadoopPartition, NewHadoopPartition, RDD}
import org.apache.spark.resource.ResourceProfile
import org.apache.spark.scheduler._
import org.apache.spark.scheduler.cluster.StandaloneSchedulerBackend
import org.apache.spark.scheduler.local.LocalSchedulerBackend
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.storage.{BlockId, RDDBlockId}
import org.apache.spark.util.ThreadUtils

/** Builds Spark's own backend for the master, around our scheduler. */
class ClusterManager extends ExternalClusterManager {
  // None of Spark's patterns for a master spans a line end, but its tests of the prefix still hold.
  private val Mark = "\nmrsched"
  private val Local = """local\[(\d+|\*)(?:\s*,\s*(\d+))?\]""".r
  private val LocalCluster = """local-cluster\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]""".r

  override def canCreate(url: String): Boolean = url.endsWith(Mark)

  override def createTaskScheduler(sc: SparkContext, url: String): TaskScheduler = {
    // The secret leaves the settings before they reach the executors, the UI or the event log.
    val Array(port, secret) = sc.conf.get("spark.mrsched.secret").split(" ")
    sc.conf.remove("spark.mrsched.secret").set("spark.master", url.stripSuffix(Mark))
    val link = new Link(port.toInt, secret)
    sc.master match {
      case Local(_, failures) => new Scheduler(sc, Option(failures).fold(1)(_.toInt), true, link)
      case _ => new Scheduler(sc, sc.conf.getInt("spark.task.maxFailures", 4), false, link)
    }
  }

  override def createSchedulerBackend(
      sc: SparkContext, url: String, own: TaskScheduler): SchedulerBackend = {
    val scheduler = own.asInstanceOf[Scheduler]
    sc.master match {
      case Local(threads, _) =>
        val cores = if (threads == "*") Runtime.getRuntime.availableProcessors else threads.toInt
        new LocalSchedulerBackend(sc.getConf, scheduler, cores)
      case LocalCluster(workers, cores, memory) =>
        sc.conf.setIfMissing("spark.shuffle.readHostLocalDisk", "false") // as Spark does
        val cluster = LocalSparkCluster(workers.toInt, cores.toInt, memory.toInt, sc.conf)
        val backend = new StandaloneSchedulerBackend(scheduler, sc, cluster.start())
        backend.shutdownCallback = _ => cluster.stop()
        backend
      case standalone =>
        val masters = standalone.stripPrefix("spark://").split(",").map("spark://" + _)
        new StandaloneSchedulerBackend(scheduler, sc, masters)
    }
  }

  override def initialize(scheduler: TaskScheduler, backend: SchedulerBackend): Unit =
    scheduler.asInstanceOf[Scheduler].initialize(backend)
}

/** Lines of JSON to and from Python. Events are kept until the next question. */
class Link(port: Int, secret: String) {
  private val json = new ObjectMapper().registerModule(DefaultScalaModule)
  private val events = new ConcurrentLinkedQueue[Map[String, Any]]
  private val socket = new Socket("127.0.0.1", port)
  private val answers = new BufferedReader(new InputStreamReader(socket.getInputStream, UTF_8))
  socket.setTcpNoDelay(true)
  socket.getOutputStream.write((secret + "\n").getBytes(UTF_8))

  def tell(kind: String, fields: (String, Any)*): Unit =
    events.add(Map[String, Any]("kind" -> kind, "at" -> System.currentTimeMillis) ++ fields)

  def hasNews: Boolean = !events.isEmpty

  def ask(question: String): JsonNode = synchronized {
    val news = Iterator.continually(events.poll()).takeWhile(_ != null).toList
    val request = Map("ask" -> question, "at" -> System.currentTimeMillis, "events" -> news)
    val answer = try {
      socket.getOutputStream.write(json.writeValueAsBytes(request) :+ '\n'.toByte)
      Option(answers.readLine())
    } catch { case _: IOException => None }
    json.readTree(answer.getOrElse("""{"abort": "the process of mrsched has ended"}"""))
  }

  def close(): Unit = socket.close()
}

/** Tells Python when jobs begin and end, and keeps the sizes of cached partitions. */
class Listener(link: Link, onJobEnded: () => Unit) extends SparkListener {
  val cachedBytes = new ConcurrentHashMap[BlockId, Long]

  override def onJobStart(event: SparkListenerJobStart): Unit = link.tell(
    "job_submitted", "at" -> event.time, "job" -> event.jobId,
    "pool" -> Option(event.properties).map(_.getProperty("spark.scheduler.pool")).orNull)

  override def onJobEnd(event: SparkListenerJobEnd): Unit = {
    val failure = event.jobResult match {
      case failed: JobFailed => String.valueOf(failed.exception.getMessage)
      case _ => null
    }
    link.tell("job_ended", "at" -> event.time, "job" -> event.jobId, "failure" -> failure)
    onJobEnded()
  }

  override def onBlockUpdated(event: SparkListenerBlockUpdated): Unit = {
    val block = event.blockUpdatedInfo
    if (!block.storageLevel.isValid) cachedBytes.remove(block.blockId)
    else if (block.blockId.isRDD) cachedBytes.put(block.blockId, block.memSize + block.diskSize)
  }
}

/** Describes a set of tasks to Python. Use it on the DAG scheduler's thread. */
class Describer(sc: SparkContext, listener: Listener) {
  private type Fields = Map[String, Any]

  def taskSet(set: TaskSet): Seq[(String, Any)] = {
    val stage = sc.dagScheduler.stageIdToStage(set.stageId)
    val last = sc.dagScheduler.jobIdToActiveJob.get(set.priority).map(_.finalStage)
    def property(key: String) = Option(set.properties).map(_.getProperty(key)).orNull
    val stages = mutable.LinkedHashMap[Int, Fields]()
    (last.toList :+ stage).foreach(addStages(_, stages))
    Seq(
      "job" -> set.priority, "stage" -> stage.id, "stages" -> stages.values.toList,
      "pool" -> property("spark.scheduler.pool"),
      "description" -> property("spark.job.description"),
      "tasks" -> set.tasks.map(task(stage.rdd, _)).toList)
  }

  /** Adds a stage after those of its ancestors that Spark will not skip. */
  private def addStages(stage: Stage, found: mutable.Map[Int, Fields]): Unit =
    if (!found.contains(stage.id)) {
      val parents = stage.parents.collect { case one: ShuffleMapStage if !one.isAvailable => one }
      parents.foreach(addStages(_, found))
      val size = stage match {
        case result: ResultStage => result.partitions.length
        case _ => stage.numPartitions
      }
      found(stage.id) = Map(
        "id" -> stage.id, "size" -> size, "parents" -> parents.map(_.id), "name" -> stage.name,
        "rdds" -> stage.latestInfo.rddInfos.map(_.name).toList)
    }

  private def task(rdd: RDD[_], task: Task[_]): Fields = {
    val (executors, hosts) = task.preferredLocations.toList.partition {
      _.isInstanceOf[ExecutorCacheTaskLocation]
    }
    val place = task match {
      case result: ResultTask[_, _] => result.outputId
      case _ => task.partitionId
    }
    input(rdd, task.partitionId) ++ Map(
      "task" -> place, "hosts" -> hosts.map(_.host),
      "executors" -> executors.map(_.asInstanceOf[ExecutorCacheTaskLocation].executorId))
  }

  /** Returns the cached partition or the part of a file that a partition is first made from. */
  private def input(rdd: RDD[_], index: Int): Fields = {
    def file(path: Any, start: Long, bytes: Long): Fields =
      Map("file" -> path.toString, "start" -> start, "bytes" -> bytes)
    val cached = RDDBlockId(rdd.id, index)
    val source = rdd.partitions(index) match {
      case hadoop: HadoopPartition => hadoop.inputSplit.value
      case hadoop: NewHadoopPartition => hadoop.serializableHadoopSplit.value
      case other => other
    }
    source match {
      case _ if listener.cachedBytes.containsKey(cached) =>
        Map("bytes" -> listener.cachedBytes.get(cached))
      case split: mapred.FileSplit => file(split.getPath, split.getStart, split.getLength)
      case split: mapreduce.lib.input.FileSplit =>
        file(split.getPath, split.getStart, split.getLength)
      case sql: FilePartition if sql.files.nonEmpty =>
        file(sql.files.head.toPath, sql.files.head.start, sql.files.map(_.length).sum)
      case _ =>
        val inputs = rdd.dependencies.iterator.flatMap {
          case narrow: NarrowDependency[_] =>
            narrow.getParents(index).take(1).map(parent => input(narrow.rdd, parent))
          case _ => Seq.empty[Fields]
        }
        inputs.find(_.nonEmpty).getOrElse(Map.empty)
    }
  }
}

/** A set of tasks. If it is `steered`, it launches those that Python chose and no others. */
class SteeredTasks(
    val id: Int, steered: Boolean, link: Link, owner: Scheduler, set: TaskSet, failures: Int)
  extends TaskSetManager(owner, set, failures, owner.healthTrackerOpt) {

  val chosen = mutable.Map[String, mutable.Queue[Int]]() // by executor

  override def addPendingTask(index: Int, resolveRacks: Boolean, speculatable: Boolean): Unit = {
    super.addPendingTask(index, resolveRacks, speculatable)
    // The constructor adds every task, before `chosen` is set.
    if (chosen != null && !speculatable) link.tell("pending", "set" -> id, "index" -> index)
  }

  override protected def dequeueTaskHelper(
      executor: String, host: String, most: TaskLocality.Value, speculative: Boolean)
      : Option[(Int, TaskLocality.Value, Boolean)] = {
    if (!steered) return super.dequeueTaskHelper(executor, host, most, speculative)
    val queue = chosen.getOrElse(executor, mutable.Queue[Int]())
    while (queue.nonEmpty) {
      val index = queue.dequeue()
      if (!successful(index)) return Some((index, locality(index, executor, host), false))
      link.tell("unneeded", "set" -> id, "index" -> index) // an earlier attempt of the stage did it
    }
    None
  }

  private def locality(index: Int, executor: String, host: String): TaskLocality.Value = {
    val wanted = tasks(index).preferredLocations
    if (wanted.isEmpty || wanted.contains(TaskLocation(host, executor))) TaskLocality.PROCESS_LOCAL
    else if (wanted.exists(_.host == host)) TaskLocality.NODE_LOCAL
    else TaskLocality.ANY
  }
}

/** Reports all that happens to Python, and asks it what to start before Spark takes its offers. */
class Scheduler(context: SparkContext, failures: Int, local: Boolean, link: Link)
  extends TaskSchedulerImpl(context, failures, local) {

  link.tell("hello", "pid" -> ProcessHandle.current.pid, "master" -> context.master,
    "version" -> context.version, "notes" -> context.conf.get("spark.mrsched.notes", ""))
  private val steers = link.ask("role").path("steers").asBoolean
  private val listener = new Listener(link, () => if (steers) offerIn(0))
  private val describer = new Describer(context, listener)
  private val timer = ThreadUtils.newDaemonSingleThreadScheduledExecutor("mrsched-wake")
  private val hostOf = mutable.Map[String, String]()
  private val open = mutable.Map[Int, SteeredTasks]()
  private val ids = Iterator.from(0)
  private var wakeAt = Long.MaxValue
  private var abortion: Option[String] = None
  context.listenerBus.addToQueue(listener, "mrsched")

  private def offerIn(ms: Long): Unit = {
    val revive: Runnable = () => backend.reviveOffers()
    if (!timer.isShutdown) timer.schedule(revive, ms, TimeUnit.MILLISECONDS)
  }

  private def ask(question: String): JsonNode = {
    val answer = link.ask(question)
    if (answer.has("abort")) abortion = Some(answer.get("abort").asText)
    answer
  }

  private def items(list: JsonNode): Seq[JsonNode] = (0 until list.size).map(list.get(_))

  override def postStartHook(): Unit = {
    super.postStartHook()
    backend.reviveOffers() // or the driver's own executor would be unknown until a task waits
  }

  override def createTaskSetManager(set: TaskSet, most: Int): TaskSetManager = {
    val id = ids.next()
    val leftAs =
      if (set.tasks.exists(_.isBarrier)) "barrier stages"
      else if (set.resourceProfileId != ResourceProfile.DEFAULT_RESOURCE_PROFILE_ID)
        "stages with a resource profile"
      else null
    link.tell("task_set", describer.taskSet(set) ++ Seq("set" -> id, "left_as" -> leftAs): _*)
    for ((task, executors) <- set.tasks.zip(items(ask("replicas").path("replicas")))) {
      if (executors.size > 0) prefer(task, items(executors).map(_.asText).filter(hostOf.contains))
    }
    wakeAt = 0 // the policy has yet to hear of it
    open(id) = new SteeredTasks(id, steers && leftAs == null, link, this, set, most)
    open(id)
  }

  /** Gives a task the emulated replicas of its block, so that Spark's own rules see them too. */
  private def prefer(task: Task[_], executors: Seq[String]): Unit = {
    val field = task.getClass.getDeclaredField("preferredLocs")
    field.setAccessible(true)
    field.set(task, executors.map(one => TaskLocation(hostOf(one), one)).toList)
  }

  override def resourceOffers(
      offers: IndexedSeq[WorkerOffer], all: Boolean): Seq[Seq[TaskDescription]] = synchronized {
    for (offer <- offers if !hostOf.contains(offer.executorId)) {
      // These are whole numbers in some versions of Spark, and decimals in others.
      val slots = (BigDecimal(offer.cores.toString) / BigDecimal(CPUS_PER_TASK.toString)).toInt
      if (slots > 0) { // an executor is offered with no cores until it has started
        hostOf(offer.executorId) = offer.host
        link.tell("executor_added", "executor" -> offer.executorId, "host" -> offer.host,
          "slots" -> slots)
      }
    }
    for (set <- open.values.filter(_.isZombie).toList) {
      open -= set.id
      link.tell("closed", "set" -> set.id)
    }
    if (steers && (link.hasNews || System.currentTimeMillis >= wakeAt)) decide(offers)
    for (cause <- abortion; set <- open.values) set.abort(cause)
    val launches = super.resourceOffers(offers, all)
    for (task <- launches.flatten) {
      val set = taskIdToTaskSetManager.get(task.taskId).asInstanceOf[SteeredTasks]
      link.tell("started", "id" -> task.taskId, "set" -> set.id, "index" -> task.index,
        "executor" -> task.executorId)
    }
    launches
  }

  private def decide(offers: Seq[WorkerOffer]): Unit = {
    val answer = ask("starts")
    val executors = for (start <- items(answer.path("starts"))) yield {
      val executor = start.get(2).asText
      open(start.get(0).asInt).chosen.getOrElseUpdate(executor, mutable.Queue()) +=
        start.get(1).asInt
      executor
    }
    // When a task ends Spark offers only its executor, but the policy may use any that is free.
    if (!executors.forall(one => offers.exists(_.executorId == one))) offerIn(0)
    val (at, now) = (answer.path("wake_at").asLong(Long.MaxValue), System.currentTimeMillis)
    if (at != wakeAt && at != Long.MaxValue) offerIn(at - now + 1)
    wakeAt = at
  }

  override def statusUpdate(id: Long, state: TaskState.TaskState, data: ByteBuffer): Unit = {
    if (TaskState.isFinished(state)) link.tell("ended", "id" -> id, "state" -> state.toString)
    super.statusUpdate(id, state, data)
  }

  override def executorLost(executor: String, reason: ExecutorLossReason): Unit = {
    synchronized {
      open.values.foreach(_.chosen -= executor)
      if (hostOf.remove(executor).nonEmpty) link.tell("executor_lost", "executor" -> executor)
    }
    super.executorLost(executor, reason)
    offerIn(0)
  }

  override def stop(exitCode: Int): Unit = {
    timer.shutdownNow()
    try context.listenerBus.waitUntilEmpty()
    finally {
      link.ask("nothing")
      link.close()
      super.stop(exitCode)
    }
  }
}
