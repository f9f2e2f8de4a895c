/* The native method of Scenes.java, which calls back into Java. */
#include <jni.h>

JNIEXPORT void JNICALL Java_Scenes_throughC(JNIEnv *env, jclass scenes);

JNIEXPORT void JNICALL Java_Scenes_throughC(JNIEnv *env, jclass scenes)
{
	(*env)->CallStaticVoidMethod(env, scenes,
				     (*env)->GetStaticMethodID(env, scenes, "calledBack", "()V"));
	(*env)->ExceptionCheck(env);
}
